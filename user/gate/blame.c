#include "gate/blame.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "gate/stable_names.h"

#define RENAME_MIN_SHARE 0.01
#define RENAME_MAX_RATIO 1.5

bool site_is_ruby_method(const struct site *site)
{
    return site->kind == FRAME_RUBY && !text_equal(site->owner, "(core)");
}

static bool may_have_changed(const struct site *site, const version_changes *versions)
{
    return site->category == CATEGORY_GEM ? version_has_changed(versions, site->owner)
                                          : site->category == CATEGORY_APPLICATION;
}

static void identify(struct blame *blame, struct blame_side *side)
{
    const struct sites *sites = &side->view.sites;
    side->identities = xcalloc(sites->all.count, sizeof(*side->identities));
    for (size_t id = 0; id < sites->all.count; id++) {
        const struct site *site = &sites->all.items[id];
        AUTO_FREE char *name = stable_name(enclosing_method(site->name));
        uint32_t interned = strings_intern(&blame->names, name, strlen(name));
        side->identities[id] =
            (struct identity){.name = blame->names.texts.items[interned] ?: "",
                              .may_have_changed = may_have_changed(site, &blame->versions)};
    }
}

static uint32_t method_of(struct blame *blame, enum side side, uint32_t site_id)
{
    struct identity *identity = &blame->sides[side].identities[site_id];
    if (identity->method)
        return identity->method;
    const struct site *site = &blame->sides[side].view.sites.all.items[site_id];
    uint64_t key = method_identity(identity->name, site);
    if (!map_get_number(&blame->index, key)) {
        map_put_number(&blame->index, key, blame->methods.count);
        vec_push(&blame->methods, (struct method){.name = identity->name});
    }
    identity->method = (uint32_t)map_get_number(&blame->index, key);
    const struct site **known = &blame->methods.items[identity->method].site[side];
    if (!*known || site->first_line < (*known)->first_line)
        *known = site;
    return identity->method;
}

/* The innermost Ruby method; failing that the innermost frame that is not native, or the leaf. */
static size_t self_depth(const struct sites *sites, const id_list *stack)
{
    for (size_t depth = stack->count; depth--;)
        if (site_is_ruby_method(&sites->all.items[stack->items[depth]]))
            return depth;
    for (size_t depth = stack->count; depth--;)
        if (!site_is_native(&sites->all.items[stack->items[depth]]))
            return depth;
    return stack->count - 1;
}

static size_t own_depth(const struct identity *identities, const id_list *stack, size_t self)
{
    for (size_t depth = self + 1; depth--;) {
        const struct identity *identity = &identities[stack->items[depth]];
        if (identity->may_have_changed)
            return identity->name[0] == '<' ? self : depth;
    }
    return self;
}

void blame_unfold(const struct blame_side *side, size_t row, id_list *sites)
{
    view_unfold(&side->view, side->view.rows.items[row].stack, sites);
    if (!sites->count)
        vec_push(sites, side->view.sites.no_ruby);
}

static void charge_rows(struct blame *blame, enum side which)
{
    struct blame_side *side = &blame->sides[which];
    const struct view *view = &side->view;
    CLEANUP(id_list_deinit) id_list stack = {0};
    side->charges = xcalloc(view->rows.count, sizeof(*side->charges));
    for (size_t i = 0; i < view->rows.count; i++) {
        const struct row *row = &view->rows.items[i];
        blame_unfold(side, i, &stack);
        size_t own = own_depth(side->identities, &stack, self_depth(&view->sites, &stack));
        /* Collections come in lumps, which would make any method that they hit unsteady. */
        uint32_t spender =
            state_is_gc(row->state) ? view->sites.states + row->state : stack.items[own];
        side->charges[i].own = method_of(blame, which, stack.items[own]);
        side->charges[i].gc_apart = method_of(blame, which, spender);
        side->charges[i].depth = (uint32_t)own;
        for (enum work_key key = 0; key < CONTEXT_KEYS; key++)
            side->charges[i].contexts[key] = contexts_find(&blame->contexts, view, row, key);
    }
}

/* Each method's share of the side's time. */
static double *own_shares(const struct blame *blame, enum side which)
{
    const struct blame_side *side = &blame->sides[which];
    double *shares = xcalloc(blame->methods.count, sizeof(*shares));
    for (size_t i = 0; i < side->view.rows.count; i++)
        shares[side->charges[i].own] +=
            view_percent(&side->view, side->view.rows.items[i].amount.value) / 100;
    return shares;
}

/* Whether they have the same class, or the same name in another class. */
static bool are_related(const char *one, const char *other)
{
    size_t owner = strcspn(one, "#."), other_owner = strcspn(other, "#.");
    return one[owner] && other[other_owner] &&
           (strncmp(one, other, owner + 1) == 0 ||
            strcmp(one + owner + 1, other + other_owner + 1) == 0);
}

/* The method, related to `added` and gone from the head, whose share is the nearest to `share`. */
static uint32_t find_former(const struct blame *blame, const struct method *added, double share,
                            const double *base_shares)
{
    uint32_t best = 0;
    double least = log(RENAME_MAX_RATIO);
    for (uint32_t id = 1; id < blame->methods.count; id++) {
        const struct method *method = &blame->methods.items[id];
        if (method->site[HEAD] || base_shares[id] == 0 || !are_related(method->name, added->name))
            continue;
        double distance = fabs(log(share / base_shares[id]));
        best = distance < least ? id : best;
        least = fmin(least, distance);
    }
    return best;
}

/* The verdict does not depend on this, but a renamed method would push a guilty one off the top. */
static void match_renamed(struct blame *blame)
{
    AUTO_FREE double *base_shares = own_shares(blame, BASE);
    AUTO_FREE double *head_shares = own_shares(blame, HEAD);
    struct blame_side *head = &blame->sides[HEAD];
    for (uint32_t id = 1; id < blame->methods.count; id++) {
        const struct method *added = &blame->methods.items[id];
        if (added->site[BASE] || head_shares[id] < RENAME_MIN_SHARE)
            continue;
        uint32_t former = find_former(blame, added, head_shares[id], base_shares);
        if (!former)
            continue;
        struct method *method = &blame->methods.items[former];
        *method =
            (struct method){added->name, method->name, {method->site[BASE], added->site[HEAD]}};
        for (size_t row = 0; row < head->view.rows.count; row++) {
            struct charge *charge = &head->charges[row];
            charge->own = charge->own == id ? former : charge->own;
            charge->gc_apart = charge->gc_apart == id ? former : charge->gc_apart;
        }
    }
}

static void observe_runs(struct blame_side *side, const struct series *series, size_t methods,
                         size_t contexts)
{
    const struct view *view = &side->view;
    size_t next = 0;
    vec_for_each (recorded, &series->runs) {
        struct observation run = {.gauge = recorded->gauge,
                                  .own = xcalloc(methods, sizeof(float)),
                                  .gc_apart = xcalloc(methods, sizeof(float)),
                                  .contexts = xcalloc(contexts, sizeof(float))};
        AUTO_FREE double *of_contexts = xcalloc(contexts, sizeof(*of_contexts));
        AUTO_FREE double(*sums)[2] = xcalloc(methods, sizeof(*sums));
        for (; next < recorded->end; next++) {
            struct sample sample = series->profile.samples.items[next];
            const struct row *row = view_find_row(view, &sample);
            if (!row)
                continue;
            const struct charge *charge = &side->charges[row - view->rows.items];
            double value = (double)view_amount(view, &sample).value;
            run.total += value;
            sums[charge->own][0] += value;
            sums[charge->gc_apart][1] += value;
            for (enum work_key key = 0; key < CONTEXT_KEYS; key++)
                of_contexts[charge->contexts[key]] += value;
        }
        for (size_t context = 1; context < contexts; context++)
            run.contexts[context] = (float)of_contexts[context];
        for (size_t method = 0; method < methods; method++) {
            run.own[method] = (float)sums[method][0];
            run.gc_apart[method] = (float)sums[method][1];
        }
        vec_push(&side->runs, run);
    }
}

bool blame_init(struct blame *blame, const struct series series[SIDE_COUNT],
                const struct selection *selection, struct error *err)
{
    *blame = (struct blame){0};
    strings_init(&blame->names);
    vec_push(&blame->methods, (struct method){.name = ""});
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        struct selection *own = &blame->sides[side].selection;
        *own = *selection;
        if (own->only_blocking)
            own->metric = profile_find_metric(&series[side].profile, METRIC_NAME_WAITS);
        else if (!metric_choose(&series[side].profile, own->metric_name, &own->metric, err))
            return fail_within(err, "the %s", side_name(side));
        if (!view_init(&blame->sides[side].view, &series[side].profile, own, err))
            return false;
    }

    const struct view *base = &blame->sides[BASE].view, *head = &blame->sides[HEAD].view;
    blame->versions = version_changes_of(base, head);
    contexts_init(&blame->contexts, base, head);
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        identify(blame, &blame->sides[side]);
        charge_rows(blame, side);
    }
    match_renamed(blame);
    for (enum side side = BASE; side < SIDE_COUNT; side++)
        observe_runs(&blame->sides[side], &series[side], blame->methods.count,
                     blame->contexts.all.count);
    return true;
}

void blame_deinit(struct blame *blame)
{
    for (struct blame_side *side = blame->sides; side < blame->sides + SIDE_COUNT; side++) {
        view_deinit(&side->view);
        free(side->identities);
        free(side->charges);
        vec_for_each (run, &side->runs) {
            free(run->own);
            free(run->gc_apart);
            free(run->contexts);
        }
        vec_deinit(&side->runs);
    }
    vec_deinit(&blame->methods);
    contexts_deinit(&blame->contexts);
    version_changes_deinit(&blame->versions);
    strings_deinit(&blame->names);
    map_deinit(&blame->index);
}

struct dataset blame_dataset(const struct blame *blame, bool paired)
{
    struct dataset dataset = {
        .paired = paired,
        .method_count = blame->methods.count,
        .context_count = blame->contexts.all.count,
        .together = paired && profile_fact(blame->sides[HEAD].view.profile, FACT_TOGETHER),
        .sample = 1,
        .is_of_memory = !view_is_of_time(&blame->sides[HEAD].view)};
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        const struct amount *total = &blame->sides[side].view.total;
        dataset.runs[side] = blame->sides[side].runs.items;
        dataset.counts[side] = blame->sides[side].runs.count;
        if (total->count && (double)total->value / (double)total->count > dataset.sample)
            dataset.sample = (double)total->value / (double)total->count;
    }
    return dataset;
}
