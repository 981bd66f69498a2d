#include "analysis/neighbours.h"

#include "analysis/names.h"
#include "base/text.h"
#include "hash.h"

#define NOWHERE SIZE_MAX

enum role {
    ROLE_ORDINARY,
    ROLE_APPLICATION,
    ROLE_OWN_BLOCK, /* of the subject */
    ROLE_PASSING,   /* if it calls Ruby code; otherwise it does the work itself */
};

struct search {
    const struct view *view;
    const struct buckets *buckets;
    uint32_t subject;
    bool callers;
    enum role *roles;      /* by site */
    uint64_t *counted_for; /* by bucket: the last stack that was */
    struct map routes;     /* a hash of the neighbour and the route, to its time */
    struct neighbours *found;
    id_list stack;
};

static bool is_wrapper(const struct site *site)
{
    static const char *const methods[] = {
        "*instrument*", "*callback*", "*synchronize",   "*around*",    "with_*",
        "wrap",         "each",       "each_*",         "tap",         "then",
        "try",          "try!",       "measure",        "realtime",    "silence*",
        "tagged",       "timeout",    "method_missing", "send_action", NULL};
    return text_starts_with(name_without_block(site->name), "ActiveSupport::Callbacks") ||
           text_starts_with(name_without_block(site->name), "ActiveSupport::Notifications") ||
           name_is_among(name_without_class(site->name), methods);
}

static enum role role_of(const struct site *site, const struct site *subject, bool callers)
{
    if (!callers && site->kind == FRAME_RUBY && site_definition_name(site) != site->name &&
        text_equal(site_definition_name(site), subject->name) &&
        text_equal(site->file, subject->file))
        return ROLE_OWN_BLOCK;
    if (site->category == CATEGORY_APPLICATION)
        return site->file && !path_is_launcher(site->file) ? ROLE_APPLICATION : ROLE_ORDINARY;
    if (site->kind == FRAME_CFUNC || site_is_native(site) ||
        (site->kind == FRAME_RUBY && is_wrapper(site)))
        return ROLE_PASSING;
    return ROLE_ORDINARY;
}

static const struct site *site_at(const struct search *search, size_t depth)
{
    return &search->view->sites.all.items[search->stack.items[depth]];
}

static uint32_t bucket_at(const struct search *search, size_t depth)
{
    return search->buckets->of_site[search->stack.items[depth]];
}

static void add_route(struct search *search, uint32_t bucket, size_t call, size_t neighbour,
                      uint64_t value)
{
    size_t first = (search->callers ? neighbour : call) + 1;
    size_t end = search->callers ? call : neighbour;
    struct route route = {0};
    uint64_t key = hash_mix(0, bucket);
    if (neighbour != NOWHERE && first < end) {
        route = (struct route){site_at(search, first), site_at(search, end - 1),
                               (uint32_t)(end - first), 0};
        key = hash_mix(hash_mix(key, bucket_at(search, first)), bucket_at(search, end - 1));
        key = hash_mix(key, route.length);
    }
    route.total = map_get_number(&search->routes, key) + value;
    map_put_number(&search->routes, key, route.total);
    if (route.total > search->found->routes[bucket].total)
        search->found->routes[bucket] = route;
}

static void add_call(struct search *search, size_t call, size_t neighbour, uint64_t serial,
                     uint64_t value)
{
    uint32_t bucket = neighbour == NOWHERE ? 0 : bucket_at(search, neighbour);
    if (search->counted_for[bucket] == serial)
        return;
    search->counted_for[bucket] = serial;
    search->found->entries.items[bucket].total += value;
    add_route(search, bucket, call, neighbour, value);
}

/* It goes towards the subject from the side on which the neighbours lie. */
static void search_stack(struct search *search, uint64_t serial, uint64_t value)
{
    size_t application = NOWHERE, other = NOWHERE;
    bool calls_ruby = search->callers;
    for (size_t i = 0; i < search->stack.count; i++) {
        size_t depth = search->callers ? i : search->stack.count - 1 - i;
        bool is_subject = bucket_at(search, depth) == search->subject;
        if (is_subject)
            add_call(search, depth, application != NOWHERE ? application : other, serial, value);
        enum role role = search->roles[search->stack.items[depth]];
        bool passes = role == ROLE_OWN_BLOCK || (role == ROLE_PASSING && calls_ruby);
        /* What lies below an inner call is that call's. */
        if (is_subject && !search->callers)
            application = NOWHERE;
        if (role == ROLE_APPLICATION)
            application = depth;
        else if (!passes || is_subject || other == NOWHERE)
            other = depth;
        calls_ruby |= site_at(search, depth)->kind == FRAME_RUBY;
    }
}

static void unfold(struct search *search, uint32_t stack)
{
    view_unfold(search->view, stack, &search->stack);
    size_t kept = 0;
    vec_for_each (site, &search->stack)
        if (search->buckets->of_site[*site])
            search->stack.items[kept++] = *site;
    search->stack.count = kept;
}

void neighbours_init(struct neighbours *neighbours, const struct view *view,
                     const struct buckets *buckets, uint32_t subject, bool callers)
{
    const struct site *sites = view->sites.all.items;
    *neighbours =
        (struct neighbours){.routes = xcalloc(buckets->sites.count, sizeof(struct route))};
    vec_for_each (site, &buckets->sites)
        vec_push(&neighbours->entries, (struct tally_entry){.site = &sites[*site]});
    AUTO_FREE enum role *roles = xcalloc(view->sites.all.count, sizeof(*roles));
    for (size_t id = 0; id < view->sites.all.count; id++)
        roles[id] = role_of(&sites[id], &sites[buckets->sites.items[subject]], callers);

    AUTO_FREE uint64_t *counted_for = xcalloc(buckets->sites.count, sizeof(*counted_for));
    struct search search = {.view = view,
                            .buckets = buckets,
                            .subject = subject,
                            .callers = callers,
                            .roles = roles,
                            .counted_for = counted_for,
                            .found = neighbours};
    CLEANUP(map_deinit) struct map sums = {0};
    vec_for_each (row, &view->rows)
        if (row->amount.value)
            map_put_number(&sums, row->stack,
                           map_get_number(&sums, row->stack) + row->amount.value);
    map_for_each (sum, &sums) {
        unfold(&search, (uint32_t)sum->key);
        search_stack(&search, sum->key + 1, sum->number);
    }
    map_deinit(&search.routes);
    vec_deinit(&search.stack);
}

void neighbours_deinit(struct neighbours *neighbours)
{
    tally_deinit(&neighbours->entries);
    free(neighbours->routes);
}
