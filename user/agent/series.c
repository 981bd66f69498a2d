#include "agent/series.h"

#include "agent/service.h"
#include "base/compare.h"
#include "base/nanoseconds.h"
#include "base/text.h"

/*
 * Pyroscope's defaults, which suit Parca too. It allows a profile 4 MiB, but its rate limiter never
 * lets more than 2 MiB pass at once.
 */
#define MAX_PART_BYTES (1536 << 10)
#define MAX_PART_SAMPLES 16000
#define MAX_DEPTH 1000

struct labelling {
    struct series_set *set;
    series_labels labels;
};

/* The first value that a name gets stays. */
static void add_label(void *context, const char *name, const char *value)
{
    struct series_set *set = ((struct labelling *)context)->set;
    series_labels *labels = &((struct labelling *)context)->labels;
    if (!value || !*value || series_label_value(labels, name))
        return;
    AUTO_FREE char *cut = xstrndup(value, MAX_LABEL_BYTES);
    AUTO_FREE char *printable = text_printable(cut);
    uint32_t id = strings_intern(&set->texts, printable, strlen(printable));
    vec_push(labels, (struct series_label){name, set->texts.texts.items[id]});
}

/* With --service there is only one, which stays the same under another name. */
static struct service service_of(const struct series_set *set, const series_labels *labels)
{
    const char *name = series_label_value(labels, "service_name") ?: "";
    return (struct service){set->destination->service ? 1 : hash_bytes(0, name, strlen(name)) ?: 1,
                            name};
}

static void add_service(struct series_set *set, struct service service)
{
    vec_for_each (known, &set->services)
        if (known->key == service.key)
            return;
    vec_push(&set->services, service);
}

/* One more than its index. */
static uint64_t series_of(struct series_set *set, const struct process *process)
{
    struct labelling labelling = {.set = set};
    vec_for_each (given, &set->destination->labels)
        add_label(&labelling, given->name, given->value);
    add_label(&labelling, "service_name", set->destination->service);
    service_labels(set->profile, process, add_label, &labelling);
    series_labels labels = labelling.labels;

    uint64_t key = 0;
    vec_for_each (label, &labels) {
        key = hash_bytes(key, label->name, strlen(label->name) + 1);
        key = hash_bytes(key, label->value, strlen(label->value) + 1);
    }
    if (map_get_number(&set->series_index, key)) {
        vec_deinit(&labels);
    } else {
        vec_push(&set->series, labels);
        map_put_number(&set->series_index, key, set->series.count);
        add_service(set, service_of(set, &labels));
    }
    return map_get_number(&set->series_index, key);
}

/* Afterwards a sample's context has no process, and its `thread` is its series. */
static void merge_contexts(struct series_set *set, struct map *told)
{
    struct profile *profile = set->profile;
    const struct protocol *protocol = set->destination->protocol;
    struct label_choice choice = {profile, protocol->added_labels, protocol->has_sample_labels,
                                  told};
    AUTO_FREE uint32_t *merged = xcalloc(profile->contexts.count, sizeof(*merged));
    AUTO_FREE uint64_t *of_process = xcalloc(profile->processes.count, sizeof(*of_process));
    vec_for_each (sample, &profile->samples) {
        if (!merged[sample->context]) {
            struct context given = profile->contexts.items[sample->context];
            uint64_t *series = &of_process[given.process];
            *series = *series ?: series_of(set, &profile->processes.items[given.process]);
            struct context context = {
                .thread = *series,
                .labels = labels_for_store(&choice, &given, &set->series.items[*series - 1]),
            };
            merged[sample->context] = profile_context(profile, &context);
        }
        sample->context = merged[sample->context];
    }
}

static uint32_t without_middle(struct profile *profile, uint32_t stack)
{
    CLEANUP(id_list_deinit) id_list frames = {0};
    stacks_unfold(&profile->stacks, stack, &frames);
    size_t count = 0;
    vec_for_each (frame, &frames)
        if (!(profile->frames.items[*frame].flags & FRAME_DISPATCH))
            frames.items[count++] = *frame;

    uint32_t shorter = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t frame = frames.items[i];
        if (i == MAX_DEPTH / 2 && count > MAX_DEPTH) {
            frame = profile_marker(profile, MARKER_TRUNCATED, 0);
            i += count - MAX_DEPTH;
        }
        shorter = stacks_push(&profile->stacks, shorter, frame);
    }
    return shorter;
}

/* A store would cut off a deep stack's leaf, which is the part that matters most. */
static void shorten_stacks(struct profile *profile)
{
    AUTO_FREE uint32_t *depths = xcalloc(profile->stacks.nodes.count, sizeof(*depths));
    for (size_t i = 1; i < profile->stacks.nodes.count; i++)
        depths[i] = depths[profile->stacks.nodes.items[i].parent] + 1;
    vec_for_each (sample, &profile->samples)
        if (depths[sample->stack] > MAX_DEPTH)
            sample->stack = without_middle(profile, sample->stack);
}

static uint64_t series_of_row(const struct profile *profile, const struct row *row)
{
    return profile->contexts.items[row->context].thread;
}

static int compare_rows(const void *first, const void *second, void *profile)
{
    const struct row *a = first, *b = second;
    return compare_numbers(series_of_row(profile, a), series_of_row(profile, b))
               ?: compare_numbers(a->context, b->context)
               ?: compare_numbers(a->state, b->state)
               ?: compare_numbers(a->number, b->number);
}

static int compare_services(const void *a, const void *b)
{
    return compare_numbers(((const struct service *)a)->key, ((const struct service *)b)->key);
}

static void add_view(struct series_set *set, struct selection selection)
{
    struct view *view = &set->views[set->view_count];
    struct error no_patterns; /* which alone could fail */
    set->selections[set->view_count] = selection;
    view_init(view, set->profile, &set->selections[set->view_count++], &no_patterns);
    if (view->rows.count)
        qsort_r(view->rows.items, view->rows.count, sizeof(struct row), compare_rows, set->profile);
}

/* Time goes first, and then whatever the profile has of memory. */
static void add_views(struct series_set *set)
{
    bool joins_memory = set->destination->protocol->joins_memory;
    add_view(set, (struct selection){0});
    for (enum memory_metric metric = 0; metric < MEMORY_METRIC_COUNT; metric++) {
        uint32_t id = profile_find_memory_metric(set->profile, metric);
        if (id && !(joins_memory && set->view_count > 1))
            add_view(set, (struct selection){
                              .metric = id,
                              .beside = joins_memory ? memory_metric_bits(set->profile) : 0});
    }
}

void series_set_init(struct series_set *set, struct profile *profile,
                     const struct destination *destination, struct map *told)
{
    *set = (struct series_set){.profile = profile, .destination = destination};
    strings_init(&set->texts);
    levels_keep_last(profile);
    merge_contexts(set, told);
    shorten_stacks(profile);
    vec_sort(&set->services, compare_services);
    add_views(set);
}

void series_set_deinit(struct series_set *set)
{
    for (size_t i = 0; i < set->view_count; i++)
        view_deinit(&set->views[i]);
    strings_deinit(&set->texts);
    vec_for_each (labels, &set->series)
        vec_deinit(labels);
    vec_deinit(&set->series);
    vec_deinit(&set->services);
    map_deinit(&set->series_index);
}

static const char *name_of(const struct view *view)
{
    enum profile_mode mode = view->profile->mode;
    return view_is_of_objects(view) ? "memory"
           : mode == MODE_WALL      ? "wall"
           : mode == MODE_FAULTS    ? "page_faults"
                                    : "process_cpu";
}

static uint64_t samples_in(const struct view *view)
{
    uint64_t samples = 0;
    vec_for_each (row, &view->rows)
        samples += row->amount.count;
    return samples;
}

/* `view` is a copy that has the rows of one series. */
static bool give_in_parts(const struct series_set *set, struct view view,
                          const series_labels *labels, request_taker *take, void *context)
{
    struct profile head = *set->profile;
    head.notes.count = 0;
    view.profile = &head;
    for (size_t left = view.rows.count, most = MAX_PART_SAMPLES; left;) {
        size_t tried = view.rows.count = left < most ? left : most;
        CLEANUP(request_deinit) struct request request = {0};
        set->destination->protocol->encode(&(struct series_part){name_of(&view), labels, &view},
                                           &request);
        if (request.plain_size > MAX_PART_BYTES && tried > 1) {
            most = (tried + 1) / 2;
            continue;
        }
        if (!take(context, &request, samples_in(&view)))
            return false;
        /* Pyroscope takes profiles with the same labels and time for replicas, and keeps one. */
        head.start_unix_ns += NS_PER_MS;
        view.rows.items += tried;
        left -= tried;
    }
    return true;
}

bool series_cut(const struct series_set *set, const struct service *service, request_taker *take,
                void *context)
{
    for (size_t i = 0; i < set->view_count; i++) {
        const struct view *whole = &set->views[i];
        for (size_t first = 0, end = 0; first < whole->rows.count; first = end) {
            uint64_t series = series_of_row(set->profile, &whole->rows.items[first]);
            while (end < whole->rows.count &&
                   series_of_row(set->profile, &whole->rows.items[end]) == series)
                end++;
            const series_labels *labels = &set->series.items[series - 1];
            struct view view = *whole;
            view.rows.items += first;
            view.rows.count = end - first;
            if (service_of(set, labels).key == service->key &&
                !give_in_parts(set, view, labels, take, context))
                return false;
        }
    }
    return true;
}

uint64_t series_naming_hash(const struct destination *destination)
{
    return SERIES_NAMING_VERSION << 1 | !!destination->service;
}

/* A given label's name can merge series. Its value could only move a cut, by its length. */
uint64_t series_cutting_hash(const struct destination *destination)
{
    const char *store = destination->protocol->name;
    uint64_t hash = hash_bytes(SERIES_CUTTING_VERSION, store, strlen(store));
    vec_for_each (label, &destination->labels)
        hash = hash_bytes(hash + strlen(label->value), label->name, strlen(label->name));
    return hash + (destination->service ? strlen(destination->service) : 0);
}
