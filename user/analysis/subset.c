#include "analysis/subset.h"

#include <ctype.h>
#include <string.h>

#include "hash.h"
#include "profile/copy.h"
#include "profile/foreign_facts.h"

/* Each array maps an id of the whole to one of the part. At first it only marks those in use. */
struct copier {
    const struct view *view;
    const struct profile *from;
    struct profile *to;
    uint32_t *processes;
    uint32_t *frames;
    uint32_t *stacks;
    uint32_t *labels;
    uint32_t *contexts;
    uint32_t *runs;
};

static void copier_deinit(struct copier *copier)
{
    free(copier->processes);
    free(copier->frames);
    free(copier->stacks);
    free(copier->labels);
    free(copier->contexts);
    free(copier->runs);
}

static uint32_t copy_string(const struct copier *copier, uint32_t string)
{
    return profile_string(copier->to, profile_text(copier->from, string));
}

static void copy_samples(struct copier *copier, bool every_metric)
{
    const struct view *view = copier->view;
    uint32_t callees = profile_find_metric(copier->from, METRIC_NAME_CALLEES);
    for (size_t i = 0; i < copier->from->samples.count; i++) {
        struct sample sample = copier->from->samples.items[i];
        bool is_beside_rows = sample.metric != view->selection->metric || view->metric->is_level;
        bool is_wait = sample.metric && sample.metric == view->waits_metric;
        bool is_callees = sample.metric && sample.metric == callees;
        bool is_wanted = every_metric || is_callees || (is_wait && !view->selection->for_people);
        bool is_kept = is_wanted && is_beside_rows
                           ? view_passes(view, &sample)
                           : view_find_row(view, &sample) || view_has_beside(view, &sample);
        if (!is_kept)
            continue;
        copier->stacks[sample.stack] = copier->contexts[sample.context] = true;
        copier->runs[sample.run] = true;
        profile_add_sample(copier->to, &sample);
    }
}

/* The VM's dispatch stays, so that `--frames all` can still show it in an exported file. */
static bool keeps_frame(const struct view *view, uint32_t frame)
{
    return view->selection->frames != FRAMES_RUBY || view->shown[frame];
}

/* Tables keep their order, by which reports break ties. */
static void copy_stacks(struct copier *copier)
{
    const struct profile *from = copier->from;
    const struct stack_node *nodes = from->stacks.nodes.items;
    for (size_t id = from->stacks.nodes.count - 1; id > 0; id--) {
        if (!copier->stacks[id])
            continue;
        copier->stacks[nodes[id].parent] = true;
        copier->frames[nodes[id].frame] = keeps_frame(copier->view, nodes[id].frame);
    }
    copier->stacks[0] = 0;
    for (size_t id = 0; id < from->frames.count; id++)
        if (copier->frames[id])
            copier->frames[id] = copy_frame(copier->to, from, (uint32_t)id);
    for (size_t id = 1; id < from->stacks.nodes.count; id++) {
        if (!copier->stacks[id])
            continue;
        uint32_t parent = copier->stacks[nodes[id].parent], frame = copier->frames[nodes[id].frame];
        copier->stacks[id] = frame ? stacks_push(&copier->to->stacks, parent, frame) : parent;
    }
}

static void copy_labels(struct copier *copier)
{
    const struct profile *from = copier->from;
    for (size_t id = from->labels.count - 1; id > 0; id--)
        copier->labels[from->labels.items[id].previous] |= copier->labels[id];
    copier->labels[0] = 0;
    for (size_t id = 1; id < from->labels.count; id++) {
        const struct label *label = &from->labels.items[id];
        if (!copier->labels[id])
            continue;
        uint32_t key = copy_string(copier, label->key), value = copy_string(copier, label->value);
        copier->labels[id] = profile_label(copier->to, copier->labels[label->previous], key, value);
    }
}

/* Without a filter, the processes that have no samples stay too. */
static void copy_processes(struct copier *copier)
{
    bool keeps_all = !selection_has_filter(copier->view->selection);
    copier->processes[0] = 0;
    for (size_t id = 1; id < copier->from->processes.count; id++)
        if (keeps_all || copier->processes[id])
            copier->processes[id] =
                profile_add_process(copier->to, &copier->from->processes.items[id]);
}

static void mark_labels_of_runs(struct copier *copier)
{
    const struct run *runs = copier->from->runs.items;
    for (size_t id = copier->from->runs.count - 1; id > 0; id--) {
        copier->runs[runs[id].parent] |= copier->runs[id];
        copier->labels[runs[id].work] |= copier->runs[id];
    }
}

static void copy_runs(struct copier *copier)
{
    copier->runs[0] = 0;
    for (size_t id = 1; id < copier->from->runs.count; id++) {
        if (!copier->runs[id])
            continue;
        struct run run = copier->from->runs.items[id];
        run.parent = copier->runs[run.parent];
        run.work = copier->labels[run.work];
        copier->runs[id] = profile_run(copier->to, &run);
    }
}

static void copy_contexts(struct copier *copier)
{
    const struct profile *from = copier->from;
    for (size_t id = 0; id < from->contexts.count; id++) {
        const struct context *context = &from->contexts.items[id];
        copier->processes[context->process] |= copier->contexts[id];
        copier->labels[context->labels] |= copier->contexts[id];
        copier->labels[context->work] |= copier->contexts[id];
        copier->labels[context->awaited] |= copier->contexts[id];
    }
    mark_labels_of_runs(copier);
    copy_processes(copier);
    copy_labels(copier);
    copier->contexts[0] = 0;
    for (size_t id = 1; id < from->contexts.count; id++) {
        if (!copier->contexts[id])
            continue;
        struct context context = from->contexts.items[id];
        context.process = copier->processes[context.process];
        context.thread_name = copy_string(copier, context.thread_name);
        context.labels = copier->labels[context.labels];
        context.work = copier->labels[context.work];
        context.awaited = copier->labels[context.awaited];
        copier->contexts[id] = profile_context(copier->to, &context);
    }
}

/* Of the processes that stay. */
static void copy_memory(const struct copier *copier)
{
    vec_for_each (given, &copier->from->readings) {
        struct memory_reading reading = *given;
        reading.process = copier->processes[given->process];
        if (reading.process && view_has_reading(copier->view, given->process, given->start_ns))
            vec_push(&copier->to->readings, reading);
    }
    vec_for_each (given, &copier->from->gc_batches) {
        struct gc_batch batch = *given;
        batch.process = copier->processes[given->process];
        if (batch.process && view_has_reading(copier->view, given->process, given->start_ns))
            vec_push(&copier->to->gc_batches, batch);
    }
}

static uint64_t reading_key(uint32_t process, const struct sample *sample)
{
    return hash_mix(hash_pair(process, sample->metric), sample->start_ns);
}

/* A reading of a level that the filters leave nothing of must still replace the one before. */
static void keep_empty_readings(const struct copier *copier)
{
    const struct profile *from = copier->from;
    struct profile *to = copier->to;
    CLEANUP(map_deinit) struct map kept = {0};
    vec_for_each (sample, &to->samples)
        if (to->metrics.items[sample->metric].is_level)
            map_put_number(&kept, reading_key(to->contexts.items[sample->context].process, sample),
                           true);
    for (size_t i = 0; kept.count && i < from->samples.count; i++) {
        struct sample sample = from->samples.items[i];
        uint32_t process = copier->processes[from->contexts.items[sample.context].process];
        if (!from->metrics.items[sample.metric].is_level || !process ||
            !view_clip(copier->view, &sample) ||
            map_get_number(&kept, reading_key(process, &sample)))
            continue;
        map_put_number(&kept, reading_key(process, &sample), true);
        uint32_t context = profile_context(to, &(struct context){.process = process});
        profile_add_sample(to, &(struct sample){.start_ns = sample.start_ns,
                                                .metric = sample.metric,
                                                .timing = sample.timing,
                                                .context = context});
    }
}

static bool leaves_out_processes(const struct copier *copier)
{
    vec_for_each (condition, &copier->view->selection->where)
        if (condition->key.kind == KEY_PID || condition->key.kind == KEY_CONTAINER)
            return true;
    return copier->to->processes.count < copier->from->processes.count;
}

/* A note about a process is plain text that gives its pid, and often its paths. */
static bool names_other_process(const char *note, const struct map *pids)
{
    static const char *const words[] = {"process ", "pid ", "/proc/"};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        for (const char *at = note; (at = strcasestr(at, words[i]));) {
            at += strlen(words[i]);
            if (isdigit((unsigned char)*at) && !map_get_number(pids, strtoull(at, NULL, 10)))
                return true;
        }
    }
    return false;
}

static void add_libraries(struct map *paths, const struct profile *profile)
{
    vec_for_each (frame, &profile->frames) {
        const char *path = profile_text(profile, frame->library);
        if (path)
            map_put(paths, hash_bytes(0, path, strlen(path)), (void *)profile);
    }
}

/* `libraries` maps a hash of each path to `whole` if only that has the library. */
static bool names_other_library(const char *note, const struct map *libraries,
                                const struct profile *whole)
{
    for (const char *at = note; (at = strstr(at, " /")); at++)
        if (map_get(libraries, hash_bytes(0, at + 1, strcspn(at + 1, " ,:"))) == whole)
            return true;
    return false;
}

static void copy_facts_and_notes(const struct copier *copier)
{
    struct profile *to = copier->to;
    bool is_narrower = leaves_out_processes(copier);
    /* The command started the other processes too, and may spell out their arguments. */
    vec_for_each (fact, &copier->from->facts)
        if (!is_narrower || strcmp(fact->name, "command") != 0)
            profile_set_fact(to, fact->name, fact->value);

    CLEANUP(map_deinit) struct map pids = {0};
    vec_for_each (process, &to->processes)
        map_put_number(&pids, process->pid, 1);
    CLEANUP(map_deinit) struct map libraries = {0};
    add_libraries(&libraries, copier->from);
    add_libraries(&libraries, to);
    vec_for_each (note, &copier->from->notes)
        if (!is_narrower || !(names_other_process(*note, &pids) ||
                              names_other_library(*note, &libraries, copier->from)))
            vec_push(&to->notes, xstrdup(*note));
    size_t left_out = copier->from->notes.count - to->notes.count;
    if (left_out)
        profile_note(to, "%zu %s left out; a report with no filter has them all", left_out,
                     left_out == 1 ? "note about another process is"
                                   : "notes about other processes are");
}

static void copy_head(struct profile *to, const struct profile *from)
{
    to->mode = from->mode;
    to->rate = from->rate;
    to->start_unix_ns = from->start_unix_ns;
    to->duration_ns = from->duration_ns;
    to->untimed = from->untimed;
    to->unweighted = from->unweighted;
    to->files = from->files;
    to->span_ns = from->span_ns;
    vec_for_each (part, &from->parts)
        vec_push(&to->parts, *part);
    to->counters = from->counters;
    memset(&to->counters.reasons, 0, sizeof(to->counters.reasons));
    vec_for_each (reason, &from->counters.reasons)
        *profile_reason(to, reason->name) = reason->count;
    for (size_t id = METRIC_TIME + 1; id < from->metrics.count; id++) {
        struct metric metric = from->metrics.items[id];
        metric.name = xstrdup(metric.name);
        vec_push(&to->metrics, metric);
    }
}

bool subset_is_needed(const struct selection *selection)
{
    return selection_has_filter(selection) || selection->frames == FRAMES_RUBY;
}

void subset_init(struct subset *subset, const struct view *whole, bool every_metric)
{
    const struct profile *from = whole->profile;
    profile_init(&subset->profile);
    CLEANUP(copier_deinit)
    struct copier copier = {.view = whole,
                            .from = from,
                            .to = &subset->profile,
                            .processes = xcalloc(from->processes.count, sizeof(uint32_t)),
                            .frames = xcalloc(from->frames.count, sizeof(uint32_t)),
                            .stacks = xcalloc(from->stacks.nodes.count, sizeof(uint32_t)),
                            .labels = xcalloc(from->labels.count, sizeof(uint32_t)),
                            .contexts = xcalloc(from->contexts.count, sizeof(uint32_t)),
                            .runs = xcalloc(from->runs.count, sizeof(uint32_t))};
    copy_head(copier.to, from);
    copy_samples(&copier, every_metric);
    copy_stacks(&copier);
    copy_contexts(&copier);
    copy_runs(&copier);
    copy_memory(&copier);
    copy_facts_and_notes(&copier);
    vec_for_each (sample, &copier.to->samples) {
        sample->stack = copier.stacks[sample->stack];
        sample->context = copier.contexts[sample->context];
        sample->run = copier.runs[sample->run];
    }
    if (every_metric)
        keep_empty_readings(&copier);
    view_init_part(&subset->view, &subset->profile, whole);
}

void subset_deinit(struct subset *subset)
{
    view_deinit(&subset->view);
    profile_deinit(&subset->profile);
}
