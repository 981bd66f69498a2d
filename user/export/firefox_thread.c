#include "export/firefox_thread.h"

#include <string.h>

#include "analysis/work.h"
#include "base/keyed.h"
#include "export/firefox_table.h"

#define NO_STACK UINT32_MAX

/* A row of the table of samples. */
struct point {
    uint64_t start_ns;
    uint64_t cpu_ns; /* used since the point before */
    uint64_t weight;
    uint64_t weight_ns;
    uint32_t stack;
};

/* Samples in a row that have the same state or query, or a thread's samples in one run. */
struct marker {
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t name; /* string */
    enum category category;
};

struct thread {
    VEC(struct point) points;
    VEC(struct marker) markers;
    size_t state_marker; /* each is 1 + the index of the latest */
    size_t query_marker;
    struct map run_markers; /* by run */
    uint64_t end_ns;        /* of the samples so far */
    uint64_t cpu_ns;        /* of the last */
    bool has_uneven_times;  /* some sample's time is not its count of intervals */
};

const char *firefox_marker_name(enum thread_state state)
{
    static const char *const names[STATE_COUNT] = {
        [STATE_NOGVL] = "GVL released", [STATE_GC_MARK] = "GC mark",
        [STATE_GC_SWEEP] = "GC sweep",  [STATE_GC_COMPACT] = "GC compact",
        [STATE_GVL_WAIT] = "GVL wait",  [STATE_IO] = "I/O wait",
        [STATE_SLEEP] = "Sleep",        [STATE_LOCK] = "Lock wait",
        [STATE_CPU_WAIT] = "CPU wait",  [STATE_STOPPED] = "Stopped",
    };
    return names[state];
}

static void add_point(struct thread *thread, uint64_t start_ns, uint64_t weight, uint32_t stack)
{
    vec_push(&thread->points, (struct point){start_ns, thread->cpu_ns, weight, 0, stack});
    thread->cpu_ns = 0;
}

/* Lengthens the latest marker of its kind, or adds `marker` as the latest. */
static void add_marker(struct thread *thread, size_t *latest, bool follows, struct marker marker)
{
    struct marker *last = *latest ? &thread->markers.items[*latest - 1] : NULL;
    if (follows && last && last->name == marker.name && last->end_ns == thread->end_ns) {
        last->end_ns = marker.end_ns;
    } else if (marker.end_ns > marker.start_ns) {
        vec_push(&thread->markers, marker);
        *latest = thread->markers.count;
    }
}

static void mark_runs(struct thread *thread, const struct firefox *firefox, uint32_t run,
                      struct marker marker)
{
    const struct profile *profile = firefox->timeline.view->profile;
    for (; run; run = profile->runs.items[run].parent) {
        marker.name = firefox->work_names[profile->runs.items[run].work];
        vec_keyed(&thread->markers, &thread->run_markers, run, marker)->end_ns = marker.end_ns;
    }
}

static void mark_sample(struct thread *thread, const struct firefox *firefox,
                        const struct sample *sample, bool follows)
{
    const struct view *view = firefox->timeline.view;
    const struct profile *profile = view->profile;
    struct marker marker = {.start_ns = sample->start_ns,
                            .end_ns = sample->start_ns + sample_span_ns(profile, sample),
                            .category = CATEGORY_APPLICATION};
    mark_runs(thread, firefox, sample->run, marker);
    /* A query is the last key of its set. */
    if (work_value(profile, sample->context, WORK_QUERY)) {
        marker.name = firefox->work_names[profile->contexts.items[sample->context].work];
        marker.category = CATEGORY_WAIT;
        add_marker(thread, &thread->query_marker, follows, marker);
    }
    if (firefox_marker_name(sample->state)) {
        marker.name = firefox->marker_names[sample->state];
        marker.category = view->sites.all.items[view->sites.states + sample->state].category;
        add_marker(thread, &thread->state_marker, follows, marker);
    }
}

/* The profiler draws a sample up to the next, so a pause needs one with no stack and no weight. */
static void add_sample(struct thread *thread, const struct firefox *firefox,
                       const struct sample *sample, uint32_t stack)
{
    const struct view *view = firefox->timeline.view;
    uint64_t span_ns = sample_span_ns(view->profile, sample);
    bool follows = sample->start_ns < thread->end_ns + firefox->interval_ns / 2;
    if (!follows && thread->points.count)
        add_point(thread, thread->end_ns, 0, NO_STACK);
    add_point(thread, sample->start_ns, view_is_of_time(view) ? sample->count : sample->weight,
              stack);
    thread->points.items[thread->points.count - 1].weight_ns = span_ns;
    thread->has_uneven_times |=
        view_is_of_time(view) && span_ns != sample->count * firefox->interval_ns;
    thread->cpu_ns = sample->state < STATE_GVL_WAIT ? span_ns : 0;
    mark_sample(thread, firefox, sample, follows);
    thread->end_ns = sample->start_ns + span_ns;
}

/* Samples that have no time are laid end to end. */
static struct thread gather(const struct firefox *firefox, const struct lane *lane)
{
    struct thread thread = {0};
    for (const struct event *event = lane->events; event < lane->events + lane->event_count;
         event++) {
        struct sample sample = timeline_sample(&firefox->timeline, event);
        if (firefox->timeline.view->profile->untimed)
            sample.start_ns = thread.end_ns;
        add_sample(&thread, firefox, &sample,
                   firefox->stack_of_path.items[firefox->paths.of_row[event->row]]);
    }
    add_point(&thread, thread.end_ns, 0, NO_STACK);
    return thread;
}

static void write_samples(struct json *json, const struct thread *thread, enum unit unit)
{
    json_open(json, "samples", '{');
    json_text(json, "weightType", unit == UNIT_BYTES ? "bytes" : "samples");
    json_open(json, "stack", '[');
    vec_for_each (point, &thread->points) {
        if (point->stack == NO_STACK)
            json_literal(json, NULL, "null");
        else
            json_number(json, NULL, point->stack);
    }
    json_close(json, ']');
    json_open(json, "time", '[');
    vec_for_each (point, &thread->points)
        json_milliseconds(json, NULL, point->start_ns);
    json_close(json, ']');
    json_open(json, "weight", '[');
    vec_for_each (point, &thread->points)
        json_number(json, NULL, point->weight);
    json_close(json, ']');
    json_open(json, "threadCPUDelta", '[');
    vec_for_each (point, &thread->points)
        json_number(json, NULL, point->cpu_ns);
    json_close(json, ']');
    if (thread->has_uneven_times) {
        json_open(json, "rbpfWeightNs", '[');
        vec_for_each (point, &thread->points)
            json_number(json, NULL, point->weight_ns);
        json_close(json, ']');
    }
    firefox_end_table(json, thread->points.count);
}

static void write_markers(struct firefox *firefox, const struct thread *thread)
{
    const char *interval_phase = "1";
    struct json *json = &firefox->json;
    json_open(json, "markers", '{');
    json_open(json, "name", '[');
    vec_for_each (marker, &thread->markers)
        json_number(json, NULL, marker->name);
    json_close(json, ']');
    json_open(json, "category", '[');
    vec_for_each (marker, &thread->markers)
        json_number(json, NULL, marker->category);
    json_close(json, ']');
    json_open(json, "startTime", '[');
    vec_for_each (marker, &thread->markers)
        json_milliseconds(json, NULL, marker->start_ns);
    json_close(json, ']');
    json_open(json, "endTime", '[');
    vec_for_each (marker, &thread->markers)
        json_milliseconds(json, NULL, marker->end_ns);
    json_close(json, ']');
    firefox_repeat(json, "phase", interval_phase, thread->markers.count);
    firefox_repeat(json, "data", FIREFOX_MARKER_DATA, thread->markers.count);
    firefox_end_table(json, thread->markers.count);
}

/* The profiler shows one main thread a process, and a renamed one has several lanes in a row. */
static bool is_main(const struct timeline *timeline, const struct lane *lane)
{
    const struct context *context = lane->context;
    const struct context *next =
        lane + 1 < timeline->lanes.items + timeline->lanes.count ? lane[1].context : NULL;
    return context->tid == timeline->view->profile->processes.items[context->process].pid &&
           !(next && next->process == context->process && next->tid == context->tid);
}

void firefox_write_thread(struct firefox *firefox, const struct lane *lane)
{
    struct json *json = &firefox->json;
    const struct profile *profile = firefox->timeline.view->profile;
    const struct context *context = lane->context;
    const struct process *process = &profile->processes.items[context->process];
    struct formatted room;
    /* Both must be unique, although an exec keeps its pid and M:N threads share their tids. */
    AUTO_FREE char *pid = xasprintf("%u.%u", process->pid, context->process);
    AUTO_FREE char *tid = xasprintf("%u.%td", context->tid, lane - firefox->timeline.lanes.items);
    if (!map_get_number(&firefox->pids, process->pid))
        map_put_number(&firefox->pids, process->pid, context->process + 1ULL);
    if (map_get_number(&firefox->pids, process->pid) == context->process + 1ULL)
        pid[strcspn(pid, ".")] = '\0';
    if (context->tid && !map_get_number(&firefox->tids, context->tid))
        tid[strcspn(tid, ".")] = '\0';
    map_put_number(&firefox->tids, context->tid, 1);

    json_open(json, NULL, '{');
    json_text(json, "name", thread_title(profile, context, &room) ?: "all threads");
    json_text(json, "processName", process->title ?: "ruby");
    json_text(json, "processType", "default");
    json_text(json, "pid", pid);
    json_text(json, "tid", tid);
    json_literal(json, "isMainThread", is_main(&firefox->timeline, lane) ? "true" : "false");
    json_number(json, "processStartupTime", 0);
    json_literal(json, "processShutdownTime", "null");
    json_number(json, "registerTime", 0);
    json_literal(json, "unregisterTime", "null");
    json_literal(json, "pausedRanges", "[]");
    struct thread thread = gather(firefox, lane);
    write_samples(json, &thread, firefox->timeline.view->total.unit);
    write_markers(firefox, &thread);
    json_literal(json, "showMarkersInTimeline", "true");
    json_close(json, '}');
    vec_deinit(&thread.points);
    vec_deinit(&thread.markers);
    map_deinit(&thread.run_markers);
}
