#include "profile/merge.h"

#include <string.h>

#include "profile/limits.h"

/* Each array leads from the ids of `from` to those of `into`. */
struct merger {
    struct profile *into;
    const struct profile *from;
    uint32_t metrics[PROFILE_MAX_METRICS];
    uint32_t *processes;
    uint32_t *strings;
    uint32_t *stacks;
    uint32_t *contexts;
    uint32_t *runs;
};

static void merger_deinit(struct merger *merger)
{
    free(merger->processes);
    free(merger->strings);
    free(merger->stacks);
    free(merger->contexts);
    free(merger->runs);
}

static void merge_strings(struct merger *merger)
{
    size_t count = merger->from->strings.texts.count;
    merger->strings = xcalloc(count, sizeof(uint32_t));
    for (uint32_t id = 1; id < count; id++)
        merger->strings[id] = profile_string(merger->into, profile_text(merger->from, id));
}

static void merge_stacks(struct merger *merger)
{
    const struct profile *from = merger->from;
    AUTO_FREE uint32_t *frames = xcalloc(from->frames.count, sizeof(*frames));
    for (size_t id = 1; id < from->frames.count; id++) {
        struct frame frame = from->frames.items[id];
        frame.name = merger->strings[frame.name];
        frame.file = merger->strings[frame.file];
        frame.library = merger->strings[frame.library];
        frame.build_id = merger->strings[frame.build_id];
        frames[id] = profile_frame(merger->into, &frame);
    }
    uint32_t *stacks = merger->stacks = xcalloc(from->stacks.nodes.count, sizeof(uint32_t));
    for (size_t id = 1; id < from->stacks.nodes.count; id++) {
        const struct stack_node *node = &from->stacks.nodes.items[id];
        stacks[id] = stacks_push(&merger->into->stacks, stacks[node->parent], frames[node->frame]);
    }
}

static void merge_contexts(struct merger *merger)
{
    const struct profile *from = merger->from;
    const uint32_t *strings = merger->strings;
    uint32_t *processes = merger->processes = xcalloc(from->processes.count, sizeof(*processes));
    for (size_t id = 1; id < from->processes.count; id++)
        processes[id] = profile_join_process(merger->into, &from->processes.items[id]);
    AUTO_FREE uint32_t *labels = xcalloc(from->labels.count, sizeof(*labels));
    for (size_t id = 1; id < from->labels.count; id++) {
        const struct label *label = &from->labels.items[id];
        labels[id] = profile_label(merger->into, labels[label->previous], strings[label->key],
                                   strings[label->value]);
    }
    merger->contexts = xcalloc(from->contexts.count, sizeof(uint32_t));
    for (size_t id = 1; id < from->contexts.count; id++) {
        struct context context = from->contexts.items[id];
        context.process = processes[context.process];
        context.thread_name = strings[context.thread_name];
        context.labels = labels[context.labels];
        context.work = labels[context.work];
        context.awaited = labels[context.awaited];
        merger->contexts[id] = profile_context(merger->into, &context);
    }
    merger->runs = xcalloc(from->runs.count, sizeof(uint32_t));
    for (size_t id = 1; id < from->runs.count; id++) {
        struct run run = from->runs.items[id];
        run.parent = merger->runs[run.parent];
        run.work = labels[run.work];
        merger->runs[id] = profile_run(merger->into, &run);
    }
}

static void merge_samples(const struct merger *merger, uint64_t delay_ns)
{
    vec_for_each (given, &merger->from->samples) {
        struct sample sample = *given;
        sample.start_ns += delay_ns;
        sample.metric = merger->metrics[sample.metric];
        sample.context = merger->contexts[sample.context];
        sample.stack = merger->stacks[sample.stack];
        sample.run = merger->runs[sample.run];
        profile_add_sample(merger->into, &sample);
    }
    vec_for_each (given, &merger->from->readings) {
        struct memory_reading reading = *given;
        reading.start_ns += delay_ns;
        reading.process = merger->processes[reading.process];
        vec_push(&merger->into->readings, reading);
    }
    vec_for_each (given, &merger->from->gc_batches) {
        struct gc_batch batch = *given;
        batch.start_ns += delay_ns;
        batch.process = merger->processes[batch.process];
        vec_push(&merger->into->gc_batches, batch);
    }
}

/* Moves the start of `into` back if `from` is earlier. Returns how long after it `from` starts. */
static uint64_t merge_times(struct profile *into, const struct profile *from)
{
    if (from->start_unix_ns && from->start_unix_ns < into->start_unix_ns) {
        uint64_t earlier = into->start_unix_ns - from->start_unix_ns;
        vec_for_each (sample, &into->samples)
            sample->start_ns += earlier;
        vec_for_each (reading, &into->readings)
            reading->start_ns += earlier;
        vec_for_each (batch, &into->gc_batches)
            batch->start_ns += earlier;
        into->span_ns += earlier;
        into->start_unix_ns = from->start_unix_ns;
    }
    if (!into->start_unix_ns)
        into->start_unix_ns = from->start_unix_ns;
    uint64_t delay = from->start_unix_ns ? from->start_unix_ns - into->start_unix_ns : 0;

    uint64_t span = from->span_ns > from->duration_ns ? from->span_ns : from->duration_ns;
    if (delay + span > into->span_ns)
        into->span_ns = delay + span;
    /* Recordings a day apart did not last a day, and simultaneous ones do not add up. */
    into->duration_ns += from->duration_ns;
    if (into->duration_ns > into->span_ns)
        into->duration_ns = into->span_ns;
    return delay;
}

static void merge_counters(struct profile *into, const struct counters *counters)
{
    into->counters.taken += counters->taken;
    into->counters.samples += counters->samples;
    into->counters.lost += counters->lost;
    into->counters.truncated += counters->truncated;
    into->counters.unresolved += counters->unresolved;
    vec_for_each (reason, &counters->reasons)
        *profile_reason(into, reason->name) += reason->count;
}

static void merge_facts(struct profile *into, const struct profile *from)
{
    bool first = into->files == 0;
    into->files += from->files ?: 1;
    into->mode = from->mode ?: into->mode;
    into->rate = first || into->rate == from->rate ? from->rate : 0;
    into->untimed |= from->untimed;
    into->unweighted = from->unweighted && (first || into->unweighted);
    vec_for_each (part, &from->parts)
        vec_push(&into->parts, *part);
    vec_for_each (fact, &from->facts) {
        const char *known = profile_fact(into, fact->name);
        bool differs = known && strcmp(known, fact->value) != 0;
        profile_set_fact(into, fact->name, differs ? "(several)" : fact->value);
    }
    vec_for_each (note, &from->notes)
        profile_note(into, "%s", *note);
}

bool profile_merge(struct profile *into, const struct profile *from, struct error *err)
{
    if (into->mode && from->mode && into->mode != from->mode)
        return fail(err, "it holds %s, and the files before it %s", mode_subject(from->mode),
                    mode_subject(into->mode));
    CLEANUP(merger_deinit) struct merger merger = {.into = into, .from = from};
    for (size_t id = 0; id < from->metrics.count; id++)
        if (!profile_metric(into, &from->metrics.items[id], &merger.metrics[id], err))
            return false;
    merge_counters(into, &from->counters);
    merge_facts(into, from);
    merge_strings(&merger);
    merge_stacks(&merger);
    merge_contexts(&merger);
    merge_samples(&merger, merge_times(into, from));
    return profile_check_size(into, err);
}
