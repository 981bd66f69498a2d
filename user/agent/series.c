#include "agent/series.h"

#include "agent/service.h"
#include "base/clock.h"
#include "base/text.h"
#include "export/report.h"

/*
 * Pyroscope's defaults, which suit Parca too. It allows a profile 4 MiB, but its rate limiter never
 * lets more than 2 MiB pass at once.
 */
#define MAX_PART_BYTES (1536 << 10)
#define MAX_PART_SAMPLES 16000
#define MAX_DEPTH 1000

struct cutter {
    struct profile *profile;
    const struct destination *destination;
    part_taker *take;
    void *context;

    struct strings texts;
    VEC(series_labels) series;
    struct map series_index; /* a hash of the labels, to one more than an index */
    const struct view *view;
    uint64_t parts;
};

static void cutter_deinit(struct cutter *cutter)
{
    strings_deinit(&cutter->texts);
    vec_for_each (labels, &cutter->series)
        vec_deinit(labels);
    vec_deinit(&cutter->series);
    map_deinit(&cutter->series_index);
}

struct labelling {
    struct cutter *cutter;
    series_labels labels;
};

/* The first value that a name gets stays. */
static void add_label(void *context, const char *name, const char *value)
{
    struct cutter *cutter = ((struct labelling *)context)->cutter;
    series_labels *labels = &((struct labelling *)context)->labels;
    if (!value || !*value || series_label_value(labels, name))
        return;
    AUTO_FREE char *cut = xstrndup(value, MAX_LABEL_BYTES);
    AUTO_FREE char *printable = text_printable(cut);
    uint32_t id = strings_intern(&cutter->texts, printable, strlen(printable));
    vec_push(labels, (struct series_label){name, cutter->texts.texts.items[id]});
}

/* One more than its index. */
static uint64_t series_of(struct cutter *cutter, const struct process *process)
{
    const struct profile *profile = cutter->profile;
    struct labelling labelling = {.cutter = cutter};
    add_label(&labelling, "__name__",
              profile->mode == MODE_WALL     ? "wall"
              : profile->mode == MODE_FAULTS ? "page_faults"
                                             : "process_cpu");
    vec_for_each (given, &cutter->destination->labels)
        add_label(&labelling, given->name, given->value);
    add_label(&labelling, "service_name", cutter->destination->service);
    service_labels(profile, process, add_label, &labelling);
    series_labels labels = labelling.labels;

    /* The texts are interned, so equal labels are equal bytes. */
    uint64_t key = hash_bytes(0, labels.items, labels.count * sizeof(struct series_label));
    if (map_get_number(&cutter->series_index, key)) {
        vec_deinit(&labels);
    } else {
        vec_push(&cutter->series, labels);
        map_put_number(&cutter->series_index, key, cutter->series.count);
    }
    return map_get_number(&cutter->series_index, key);
}

/* The labels that the profiled program set, under names that are valid and not the series' own. */
static uint32_t program_labels(struct profile *profile, uint32_t given, const series_labels *taken)
{
    uint32_t labels = 0;
    for (size_t count = 0; given && count < MAX_PROGRAM_LABELS; count++) {
        struct label label = profile->labels.items[given];
        AUTO_FREE char *valid = series_label_name(profile_text(profile, label.key));
        /* The pprof exporter would set these apart with a dot, which a store does not allow. */
        AUTO_FREE char *needle = xasprintf(" %s ", valid);
        bool is_taken = series_label_value(taken, valid) ||
                        strstr(" pid tid process thread state container pod ", needle);
        AUTO_FREE char *name = xasprintf("%s%s", is_taken ? "label_" : "", valid);
        AUTO_FREE char *value = xstrndup(profile_text(profile, label.value), MAX_LABEL_BYTES);
        if (!profile_label_value(profile, labels, name)) {
            uint32_t key = profile_string(profile, name);
            labels = profile_label(profile, labels, key, profile_string(profile, value));
        }
        given = label.previous;
    }
    return labels;
}

/* The other keys of the context have too many values for a store, which makes a series of each. */
static uint32_t with_work(struct profile *profile, uint32_t labels, uint32_t work,
                          const series_labels *taken)
{
    for (enum work_key key = WORK_ENDPOINT; key <= WORK_JOB; key++) {
        const char *name = work_key_name(key), *value = profile_label_value(profile, work, name);
        if (!value || series_label_value(taken, name) ||
            profile_label_value(profile, labels, name) ||
            profile_label_count(profile, labels) == MAX_PROGRAM_LABELS)
            continue;
        uint32_t text = profile_bytes(profile, value, strnlen(value, MAX_LABEL_BYTES));
        labels = profile_label(profile, labels, profile_string(profile, name), text);
    }
    return labels;
}

/* Afterwards a sample's context has no process, and its `thread` is its series. */
static void merge_contexts(struct cutter *cutter)
{
    struct profile *profile = cutter->profile;
    AUTO_FREE uint32_t *merged = xcalloc(profile->contexts.count, sizeof(*merged));
    vec_for_each (sample, &profile->samples) {
        if (!merged[sample->context]) {
            struct context given = profile->contexts.items[sample->context];
            uint64_t series = series_of(cutter, &profile->processes.items[given.process]);
            const series_labels *taken = &cutter->series.items[series - 1];
            uint32_t labels = program_labels(profile, given.labels, taken);
            struct context context = {
                .thread = series,
                .labels = with_work(profile, labels, given.work, taken),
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

static byte_buffer encode(const struct cutter *cutter, struct row *rows, size_t count)
{
    /* Pyroscope takes profiles with the same labels and time for replicas, and keeps one. */
    struct profile head = *cutter->profile;
    head.start_unix_ns += cutter->parts * NS_PER_MS;
    head.notes.count = 0;
    struct view part = *cutter->view;
    part.profile = &head;
    part.rows.items = rows;
    part.rows.count = count;

    char *bytes;
    size_t size;
    struct error unused;
    FILE *out = open_memstream(&bytes, &size);
    if (!out || !export_pprof(&(struct report){.view = &part}, out, &unused) || fclose(out) != 0)
        out_of_memory();
    return (byte_buffer){(uint8_t *)bytes, size, size};
}

static uint32_t size_unzipped(const byte_buffer *gzip)
{
    uint32_t size;
    memcpy(&size, gzip->items + gzip->count - sizeof(size), sizeof(size));
    return size;
}

static bool give_in_parts(struct cutter *cutter, const series_labels *labels, struct row *rows,
                          size_t count)
{
    cutter->parts = 0;
    for (size_t most = MAX_PART_SAMPLES; count;) {
        size_t tried = count < most ? count : most;
        CLEANUP(buffer_deinit) byte_buffer pprof = encode(cutter, rows, tried);
        if (size_unzipped(&pprof) > MAX_PART_BYTES && tried > 1) {
            most = (tried + 1) / 2;
            continue;
        }
        if (!cutter->take(cutter->context, labels, &pprof))
            return false;
        cutter->parts++;
        rows += tried;
        count -= tried;
    }
    return true;
}

static bool give_each_series(struct cutter *cutter, const struct selection *selection)
{
    const struct profile *profile = cutter->profile;
    CLEANUP(view_deinit) struct view view;
    struct error no_patterns; /* which alone could fail */
    view_init(&view, profile, selection, &no_patterns);
    cutter->view = &view;
    AUTO_FREE struct row *rows = xcalloc(view.rows.count + 1, sizeof(*rows));
    bool taken = true;
    for (size_t series = 0; taken && series < cutter->series.count; series++) {
        size_t count = 0;
        vec_for_each (row, &view.rows)
            if (profile->contexts.items[row->context].thread == series + 1)
                rows[count++] = *row;
        series_labels *labels = &cutter->series.items[series];
        if (view_is_of_objects(&view))
            labels->items[0].value = "memory"; /* of __name__ */
        taken = give_in_parts(cutter, labels, rows, count);
    }
    cutter->view = NULL;
    return taken;
}

/* Time goes first, and then whatever the profile has of memory. */
bool series_cut(struct profile *profile, const struct destination *destination, part_taker *take,
                void *context)
{
    CLEANUP(cutter_deinit) struct cutter cutter = {profile, destination, take, .context = context};
    strings_init(&cutter.texts);
    levels_keep_last(profile);
    merge_contexts(&cutter);
    shorten_stacks(profile);
    struct selection of_memory = {
        .metric = profile_find_memory_metric(
            profile, profile->mode == MODE_FAULTS ? MEMORY_BYTES : MEMORY_OBJECTS),
        .beside = memory_metric_bits(profile)};
    return give_each_series(&cutter, &(struct selection){0}) &&
           (!of_memory.metric || give_each_series(&cutter, &of_memory));
}
