#include "gate/overlay.h"

#include "base/keyed.h"
#include "gate/stable_names.h"
#include "hash.h"

/* The samples of one row that also agree in the frames that its view hides. */
struct piece {
    uint32_t row;
    uint32_t stack;
    struct amount amount;
};

typedef VEC(struct piece) piece_list;

static piece_list pieces_of(const struct view *view)
{
    piece_list pieces = {0};
    CLEANUP(map_deinit) struct map index = {0};
    vec_for_each (given, &view->profile->samples) {
        struct sample sample = *given;
        const struct row *row = view_find_row(view, &sample);
        if (!row)
            continue;
        struct piece fresh = {.row = (uint32_t)(row - view->rows.items), .stack = sample.stack};
        struct amount amount = view_amount(view, &sample);
        amount_add(&vec_keyed(&pieces, &index, hash_pair(fresh.row, fresh.stack), fresh)->amount,
                   &amount);
    }
    return pieces;
}

/* `places` maps each method to the site that gives its paths: the first to be met. */
static uint32_t frame_for(struct profile *overlay, struct map *places, const struct site *site)
{
    AUTO_FREE char *name = stable_name(site->name);
    uint64_t key = method_identity(name, site) + site->kind;
    if (!map_get(places, key))
        map_put(places, key, (void *)site);
    const struct site *place = map_get(places, key);
    struct frame frame = {.name = profile_string(overlay, name),
                          .file = profile_string(overlay, place->file),
                          .library = profile_string(overlay, place->library),
                          .line = site->line,
                          .first_line = place->first_line,
                          .kind = site->kind,
                          .flags = site->flags};
    return profile_frame(overlay, &frame);
}

static uint32_t add_label(struct profile *overlay, uint32_t labels, const char *key,
                          const char *value)
{
    uint32_t key_id = profile_string(overlay, key);
    return profile_label(overlay, labels, key_id, profile_string(overlay, value));
}

/* Endpoints, jobs and tests, by the names under which the two sides were matched. */
static uint32_t work_of(struct profile *overlay, const struct blame *blame,
                        const struct charge *charge)
{
    uint32_t work = 0;
    for (enum work_key key = 0; key < CONTEXT_KEYS; key++)
        if (charge->contexts[key])
            work = add_label(overlay, work, work_key_name(key),
                             blame->contexts.all.items[charge->contexts[key]].name);
    return work;
}

static void add_side(struct profile *overlay, struct map *places,
                     const struct comparison *comparison, enum side which)
{
    const struct blame_side *side = &comparison->blame.sides[which];
    const struct view *view = &side->view;
    uint32_t labels = add_label(overlay, 0, OVERLAY_LABEL, side_name(which));
    AUTO_FREE uint32_t *frames = xcalloc(view->sites.all.count, sizeof(*frames));
    CLEANUP(id_list_deinit) id_list sites = {0};
    piece_list pieces = pieces_of(view);
    vec_for_each (piece, &pieces) {
        uint64_t value =
            (uint64_t)((double)piece->amount.value * comparison_scale(comparison, which) + 0.5);
        struct context context = {
            .labels = labels,
            .work = work_of(overlay, &comparison->blame, &side->charges[piece->row])};
        struct sample sample = {.weight = value,
                                .count = overlay->unweighted ? value : piece->amount.count,
                                .metric = overlay_metric(overlay),
                                .state = view->rows.items[piece->row].state,
                                .context = profile_context(overlay, &context)};
        stacks_unfold(&view->profile->stacks, piece->stack, &sites);
        vec_for_each (site, &sites) {
            frames[*site] =
                frames[*site] ?: frame_for(overlay, places, &view->sites.all.items[*site]);
            sample.stack = stacks_push(&overlay->stacks, sample.stack, frames[*site]);
        }
        if (value)
            profile_add_sample(overlay, &sample);
    }
    vec_deinit(&pieces);
}

void overlay_build(struct profile *overlay, const struct comparison *comparison)
{
    const struct profile *head = &comparison->series[HEAD].profile;
    overlay->mode = head->mode;
    overlay->unweighted = head->unweighted;
    overlay->untimed = true;
    /* By these, source that has changed since the head was recorded is known. */
    overlay->start_unix_ns = head->start_unix_ns;
    overlay->span_ns = head->span_ns;
    uint32_t id;
    struct error no_clash; /* in a profile that has only time */
    profile_metric(overlay, comparison_view(comparison)->metric, &id, &no_clash);
    CLEANUP(map_deinit) struct map places = {0};
    add_side(overlay, &places, comparison, HEAD);
    add_side(overlay, &places, comparison, BASE);
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        const struct counters *counters = &comparison->series[side].profile.counters;
        overlay->counters.taken += counters->taken;
        overlay->counters.samples += counters->samples;
        overlay->counters.lost += counters->lost;
        overlay->counters.truncated += counters->truncated;
        overlay->counters.unresolved += counters->unresolved;
        vec_for_each (reason, &counters->reasons)
            *profile_reason(overlay, reason->name) += reason->count;
        vec_for_each (note, &comparison->series[side].profile.notes)
            profile_note(overlay, "In the %s: %s", side_name(side), *note);
    }
}
