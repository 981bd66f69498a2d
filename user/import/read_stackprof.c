/*
 * stackprof's results, as Marshal or JSON. `frames` has each method's sums by its id. Only with
 * `raw: true` are there stacks: in `raw`, each is its depth, ids from the root on, and a count.
 */
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "import/foreign.h"
#include "import/periods.h"
#include "import/readers.h"
#include "import/states.h"

/* stackprof keeps a line in 16 bits, and a template's may be a little below zero. */
#define FIRST_NEGATIVE_LINE 0xff00
#define LINE_RANGE 0x10000

#define LONGEST_TICK_NS (10 * NS_PER_MS)

struct importer {
    struct document *document;
    struct profile *profile;
    json_t *frames;
    struct map frame_ids; /* stackprof's, to the frame with no line */
    uint64_t interval;    /* in microseconds or objects */
    uint32_t metric;
};

static void importer_deinit(struct importer *importer)
{
    map_deinit(&importer->frame_ids);
}

static uint32_t frame_of(struct importer *importer, const json_t *method)
{
    struct document *document = importer->document;
    const char *name = document_text(document, json_object_get(method, "name"));
    const json_t *file = json_object_get(method, "file");
    struct frame frame = {.first_line = document_line(json_object_get(method, "line")),
                          .kind = json_is_string(file) ? FRAME_RUBY : FRAME_CFUNC};
    if (!name)
        return profile_marker(importer->profile, MARKER_UNKNOWN, 0);
    return foreign_frame(importer->profile, name, document_text(document, file), frame);
}

static uint32_t at_line(struct profile *profile, uint32_t id, int32_t line)
{
    struct frame frame = profile->frames.items[id];
    frame.line = line >= FIRST_NEGATIVE_LINE && line < LINE_RANGE ? line - LINE_RANGE : line;
    return frame.kind == FRAME_RUBY ? profile_frame(profile, &frame) : id;
}

/* Until the end, a sample has only its count. */
static void add_sample(struct importer *importer, uint32_t stack, uint64_t count, uint64_t start_ns)
{
    if (count)
        foreign_sample(importer->profile, (struct sample){.start_ns = start_ns,
                                                          .count = count,
                                                          .stack = stack,
                                                          .metric = importer->metric});
}

static uint64_t count_at(struct importer *importer, const json_t *array, size_t index,
                         const char *what)
{
    return document_count(importer->document, json_array_get(array, index), what);
}

/* A time for each sample, in microseconds: by the monotonic clock, or since the one before. */
struct clock {
    const json_t *times;
    bool has_deltas;
    size_t next;
    uint64_t given_ns; /* the last sample's, as the file has it */
    uint64_t start_ns; /* and as it was added */
};

static uint64_t next_start(struct importer *importer, struct clock *clock)
{
    const json_t *time = json_array_get(clock->times, clock->next++);
    uint64_t ns = json_number_value(time) > 0 ? document_scaled(importer->document, time, NS_PER_US,
                                                                "raw_sample_timestamps")
                                              : 0;
    ns += clock->has_deltas ? clock->given_ns : 0;
    /* The samples of one GC all have the time of the first. */
    bool repeats = clock->next > 1 && ns == clock->given_ns && importer->metric == METRIC_TIME;
    clock->start_ns = repeats ? clock->start_ns + importer->interval * NS_PER_US : ns;
    clock->given_ns = ns;
    return clock->start_ns;
}

static uint32_t read_stack(struct importer *importer, const json_t *raw, const json_t *lines,
                           size_t first, size_t end)
{
    struct profile *profile = importer->profile;
    uint32_t stack = 0;
    for (size_t i = first; i < end; i++) {
        uint64_t frame = map_get_number(&importer->frame_ids, count_at(importer, raw, i, "raw"));
        if (!frame)
            return document_fail(importer->document, "raw");
        stack =
            stacks_push(&profile->stacks, stack,
                        at_line(profile, (uint32_t)frame, document_line(json_array_get(lines, i))));
    }
    return stack;
}

/* Returns whether every sample has a time. */
static bool read_raw(struct importer *importer, const json_t *raw)
{
    struct document *document = importer->document;
    const json_t *lines = json_object_get(document->root, "raw_lines");
    struct clock clock = {.times = json_object_get(document->root, "raw_sample_timestamps")};
    if (!clock.times)
        clock = (struct clock){json_object_get(document->root, "raw_timestamp_deltas"),
                               .has_deltas = true};
    const char *id;
    json_t *method;
    json_object_foreach (importer->frames, id, method)
        map_put_number(&importer->frame_ids, strtoull(id, NULL, 10), frame_of(importer, method));
    if (!lines)
        profile_note(importer->profile, "This stackprof file has no lines in its stacks, which "
                                        "newer releases of stackprof give");
    else if (json_array_size(lines) != json_array_size(raw))
        document_fail(document, "raw_lines");

    bool is_timed = true;
    for (size_t at = 0; at < json_array_size(raw) && document_is_sound(document);) {
        size_t end = at + 1 + count_at(importer, raw, at, "raw");
        uint64_t count = count_at(importer, raw, end, "raw");
        uint32_t stack = document->failed ? 0 : read_stack(importer, raw, lines, at + 1, end);
        is_timed = is_timed && count <= json_array_size(clock.times) - clock.next;
        if (!is_timed)
            add_sample(importer, stack, count, 0);
        for (; is_timed && count; count--)
            add_sample(importer, stack, 1, next_start(importer, &clock));
        at = end + 1;
    }
    return is_timed;
}

static void add_sums(struct importer *importer, uint32_t frame, uint64_t self, uint64_t callees)
{
    struct profile *profile = importer->profile;
    uint32_t stack = stacks_push(&profile->stacks, 0, frame);
    add_sample(importer, stack, self, 0);
    if (callees)
        profile_add_sample(
            profile, &(struct sample){.count = callees,
                                      .stack = stack,
                                      .metric = profile_find_metric(profile, METRIC_NAME_CALLEES)});
}

static uint64_t less(uint64_t amount, uint64_t part)
{
    return amount > part ? amount - part : 0;
}

/* Two ids may be one method to rbpf, as the two frames of <main> are. Their totals overlap. */
static uint64_t calls_of_namesakes(struct importer *importer, const char *id, const json_t *method)
{
    uint64_t count = 0;
    const char *callee_id;
    json_t *calls;
    json_object_foreach (json_object_get(method, "edges"), callee_id, calls) {
        const json_t *callee = json_object_get(importer->frames, callee_id);
        if (strcmp(id, callee_id) != 0 &&
            text_equal(member_text(callee, "name"), member_text(method, "name")) &&
            text_equal(member_text(callee, "file"), member_text(method, "file")))
            count += document_count(importer->document, calls, "edges");
    }
    return count;
}

/* Each of `lines` has its total and its self count, or in the oldest files only the latter. */
static void read_sums(struct importer *importer, const char *id, const json_t *method)
{
    struct document *document = importer->document;
    uint32_t frame = frame_of(importer, method);
    uint64_t self = document_count(document, json_object_get(method, "samples"), "samples");
    uint64_t total =
        document_count(document, json_object_get(method, "total_samples"), "total_samples");
    uint64_t callees = less(less(total, self), calls_of_namesakes(importer, id, method));
    const char *number;
    json_t *sums;
    json_object_foreach (json_object_get(method, "lines"), number, sums) {
        uint32_t line = at_line(importer->profile, frame, foreign_line(strtoll(number, NULL, 10)));
        uint64_t within = document_count(document, json_array_get(sums, 0) ?: sums, "lines");
        uint64_t own = document_count(document, json_array_get(sums, 1) ?: sums, "lines");
        if (own > self)
            document_fail(document, "lines");
        if (line == frame || document->failed)
            continue;
        /* A line that recurs is counted at each level, which no exact total can be made from. */
        add_sums(importer, line, own, within <= total ? less(within, own) : 0);
        self -= own;
    }
    add_sums(importer, frame, self, callees);
}

static void read_without_stacks(struct importer *importer)
{
    struct document *document = importer->document;
    struct profile *profile = importer->profile;
    struct metric callees = {METRIC_NAME_CALLEES, profile->metrics.items[importer->metric].unit,
                             false};
    foreign_metric(profile, &callees);
    const char *id;
    json_t *method;
    json_object_foreach (importer->frames, id, method)
        if (document_is_sound(document))
            read_sums(importer, id, method);
    profile_note(profile,
                 "stackprof saves stacks only with raw: true. Self figures are exact, as are the "
                 "totals in the table of methods and in annotate. Under a filter, in graphs and "
                 "in diff, each method stands alone, without its callers or what it called");
}

/* A timer of CPU time fires only on the kernel's tick, at 100, 250, 300 or 1,000 Hz. */
static uint64_t period_of_cpu_timer(struct profile *profile, uint64_t asked_ns, bool is_timed)
{
    static const uint64_t rates[] = {100, 250, 300, 1000};
    if (asked_ns >= LONGEST_TICK_NS || !profile->samples.count)
        return asked_ns;
    uint64_t seen = is_timed ? periods_estimate(profile, TIMER_OF_PROCESS) : 0;
    if (!seen) {
        profile_note(profile,
                     "Times take a sample as stackprof's interval of %s. They are too short if the "
                     "kernel's tick, often 4 ms, was longer",
                     format_duration(asked_ns).text);
        return asked_ns;
    }
    for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
        uint64_t tick = NS_PER_S / rates[i];
        if (tick <= asked_ns || seen < tick - tick / 12)
            continue;
        profile_note(profile,
                     "stackprof asked for a sample every %s, but got one on each tick of the "
                     "kernel. Times take a sample as %s",
                     format_duration(asked_ns).text, format_duration(tick).text);
        return tick;
    }
    return asked_ns;
}

static void weigh(struct importer *importer, bool is_timed)
{
    struct profile *profile = importer->profile;
    uint64_t each = importer->interval;
    if (profile->mode == MODE_CPU || profile->mode == MODE_WALL) {
        each *= NS_PER_US;
        each = profile->mode == MODE_CPU ? period_of_cpu_timer(profile, each, is_timed) : each;
        periods_weigh(profile, each);
    } else if (profile->mode == MODE_UNKNOWN) {
        each = NOMINAL_WEIGHT_NS;
        periods_weigh_nominally(profile);
    }
    vec_for_each (sample, &profile->samples)
        if (sample->metric != METRIC_TIME &&
            __builtin_mul_overflow((uint64_t)sample->count, each, &sample->weight))
            document_fail(importer->document, "samples");
}

static void read_head(struct importer *importer)
{
    struct document *document = importer->document;
    struct profile *profile = importer->profile;
    const char *mode = member_text(document->root, "mode"), *key;
    json_t *value;
    json_object_foreach (json_object_get(document->root, "metadata"), key, value) {
        AUTO_FREE char *name = xasprintf("metadata %s", key);
        uint32_t text = document_scalar(document, value);
        if (text)
            profile_set_fact(profile, name, profile_text(profile, text));
    }
    if (text_equal(mode, "custom"))
        return;
    importer->interval = document_number(json_object_get(document->root, "interval"));
    if (!importer->interval || importer->interval > UINT32_MAX)
        document_fail(document, "interval");
    if (text_equal(mode, "object")) {
        profile->mode = MODE_ALLOC;
        importer->metric = foreign_metric(profile, memory_metric(MEMORY_OBJECTS));
    } else if (text_equal(mode, "cpu") || text_equal(mode, "wall")) {
        mode_by_name(mode, &profile->mode);
    } else {
        document_fail(document, "mode");
    }
}

bool is_stackprof(const json_t *root)
{
    return json_is_object(json_object_get(root, "frames")) && member_text(root, "mode");
}

void read_stackprof(struct document *document)
{
    struct profile *profile = document->profile;
    const json_t *root = document->root, *raw = json_object_get(root, "raw");
    CLEANUP(importer_deinit)
    struct importer importer = {document, profile, .frames = json_object_get(root, "frames")};
    read_head(&importer);
    bool is_timed = json_array_size(raw) && read_raw(&importer, raw);
    if (!json_array_size(raw) && json_object_size(importer.frames))
        read_without_stacks(&importer);

    /* A sample with no Ruby frame is in the count alone. */
    uint64_t count = document_count(document, json_object_get(root, "samples"), "samples");
    add_sample(&importer, 0, less(count, profile->counters.samples),
               profile->samples.count ? profile->samples.items[0].start_ns : 0);
    if (!document_is_sound(document))
        return;
    weigh(&importer, is_timed);
    if (is_timed && !profile->unweighted)
        periods_begin_at_first(profile);
    else
        foreign_forget_times(profile);
    /* Among objects, the missed ones are those between the samples. */
    if (profile->mode == MODE_CPU || profile->mode == MODE_WALL)
        foreign_lose(profile, document_number(json_object_get(root, "missed_samples")));
    if (profile->mode == MODE_WALL)
        states_find_waits(profile, "stackprof");
}
