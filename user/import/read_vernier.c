/*
 * Vernier's files for the Firefox Profiler. A row's weight is a number of equal samples, or in a
 * profile of retained memory the size of one object.
 */
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "import/firefox_tables.h"
#include "import/foreign.h"
#include "import/periods.h"
#include "import/readers.h"
#include "import/states.h"

#define DEFAULT_INTERVAL_NS (500 * NS_PER_US)
#define ALLOCATIONS_METRIC "allocation-samples"

/* Vernier shortens paths to gem:NAME-VERSION:PATH and rubylib:VERSION:PATH. */
static const char *usual_path(struct profile *profile, const char *path)
{
    bool is_gem = text_starts_with(path, "gem:");
    const char *folder = is_gem || text_starts_with(path, "rubylib:") ? strchr(path, ':') + 1 : "";
    const char *end = strchr(folder, ':'),
               *patch = end ? memrchr(folder, '.', (size_t)(end - folder)) : NULL;
    if (!end || (!is_gem && !patch))
        return path;
    AUTO_FREE char *usual =
        is_gem ? xasprintf("gems/%.*s/%s", (int)(end - folder), folder, end + 1)
               : xasprintf("lib/ruby/%.*s.0/%s", (int)(patch - folder), folder, end + 1);
    uint32_t string = profile_string(profile, usual);
    return profile_text(profile, string);
}

/* A thread that is not running has a copy of its innermost frame, in a category for its state. */
static void read_frame(struct profile *profile, struct firefox_frame *frame)
{
    frame->file = frame->file ? usual_path(profile, frame->file) : NULL;
    frame->frame.kind = FRAME_RUBY;
    if (text_equal(frame->category, "Idle"))
        frame->state = STATE_IO;
    else if (text_equal(frame->category, "Stalled"))
        frame->state = STATE_GVL_WAIT;
}

static uint64_t weight_of(struct document *document, const struct firefox_rows *rows)
{
    return rows->weight ? document_count(document, rows->weight, "weight") : 1;
}

static void read_retained(struct firefox_threads *threads, struct firefox_rows rows)
{
    struct profile *profile = threads->document->profile;
    profile->mode = MODE_ALLOC;
    uint32_t bytes = foreign_metric(profile, memory_metric(MEMORY_RETAINED_BYTES));
    uint32_t objects = foreign_metric(profile, memory_metric(MEMORY_RETAINED_OBJECTS));
    for (struct sample sample; firefox_next_row(threads, &rows, &sample);) {
        sample.start_ns = 0;
        sample.count = sample.weight = 1;
        sample.metric = objects;
        profile_add_sample(profile, &sample);
        sample.weight = weight_of(threads->document, &rows);
        sample.metric = bytes;
        foreign_sample(profile, sample);
    }
}

static void read_times(struct firefox_threads *threads, struct firefox_rows rows)
{
    for (struct sample sample; firefox_next_row(threads, &rows, &sample);) {
        sample.count = weight_of(threads->document, &rows);
        foreign_sample(threads->document->profile, sample);
    }
}

static void read_allocations(struct firefox_threads *threads, struct firefox_rows rows)
{
    struct profile *profile = threads->document->profile;
    uint32_t metric =
        foreign_metric(profile, &(struct metric){ALLOCATIONS_METRIC, UNIT_ITEMS, false});
    for (struct sample sample; firefox_next_row(threads, &rows, &sample);) {
        sample.count = sample.weight = weight_of(threads->document, &rows);
        sample.metric = metric;
        profile_add_sample(profile, &sample);
    }
    profile_note(profile, "--metric " ALLOCATIONS_METRIC " shows Vernier's samples of allocations. "
                          "The file does not say how many objects each stands for");
}

/* The samples are in order of thread and start. */
static void note_gaps(struct profile *profile)
{
    double sampled = 0, missed = 0;
    for (size_t i = 1; i < profile->samples.count; i++) {
        const struct sample *next = &profile->samples.items[i], *sample = next - 1;
        if (next->metric != METRIC_TIME || next->context != sample->context)
            continue;
        sampled += (double)sample->weight;
        missed += (double)(next->start_ns - sample->start_ns) - (double)sample->weight;
    }
    if (missed > 0 && missed * 100 >= sampled + missed)
        profile_note(profile,
                     "%.0f%% of the threads' time has no samples, and is not shown: Vernier takes "
                     "none during GC, or when it is late",
                     100 * missed / (sampled + missed));
}

/* Its meta.interval is always 1 ms. */
static void weigh_times(struct profile *profile)
{
    uint64_t period = periods_estimate(profile, TIMER_OF_THREAD);
    profile->mode = MODE_WALL;
    if (!profile->samples.count)
        return;
    periods_weigh(profile, period ?: DEFAULT_INTERVAL_NS);
    periods_cover(profile);
    profile_note(profile, "Vernier does not save its interval. Times take a sample as %s, %s",
                 format_duration(period ?: DEFAULT_INTERVAL_NS).text,
                 period ? "the usual time between two" : "its default");
    note_gaps(profile);
    states_tell_waits_apart(profile, "Vernier");
}

bool is_vernier(const json_t *root)
{
    return text_equal(member_text(json_object_get(root, "meta"), "product"), "Ruby/Vernier");
}

void read_vernier(struct document *document)
{
    struct profile *profile = document->profile;
    CLEANUP(firefox_threads_deinit)
    struct firefox_threads threads = {document, read_frame,
                                      .origin_ms = firefox_first_time_ms(document->root)};
    profile->start_unix_ns = firefox_start_unix_ns(document->root);
    bool is_custom = false; /* the program took each sample itself */
    while (firefox_next_thread(&threads)) {
        struct firefox_rows samples = {.table =
                                           document_object(document, threads.thread, "samples")};
        struct firefox_rows allocations = {.table =
                                               json_object_get(threads.thread, "jsAllocations")};
        const char *name = member_text(threads.thread, "name");
        is_custom |= text_equal(name, "custom") && !threads.context.tid;
        /* Older releases give no type to the weights of retained memory. */
        if (text_equal(member_text(samples.table, "weightType"), "bytes") ||
            (text_equal(name, "retained memory") && !threads.context.tid))
            read_retained(&threads, samples);
        else
            read_times(&threads, samples);
        if (allocations.table)
            read_allocations(&threads, allocations);
    }
    if (profile->mode == MODE_ALLOC)
        profile_mark_untimed(profile);
    else if (is_custom)
        periods_weigh_nominally(profile);
    else
        weigh_times(profile);
}
