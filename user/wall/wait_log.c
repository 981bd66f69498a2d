#include "wall/wait_log.h"

#include "base/clock.h"
#include "base/text.h"

#define HOLD_BACK_NS (100 * NS_PER_MS)
#define LONG_WAIT_NS (20 * NS_PER_MS)
#define LONG_WAIT_TICKS 4

static const struct {
    const char *prefix;
    enum child_use use;
} child_methods[] = {
    {"Kernel#system", CHILD_RUNS}, {"Kernel.system", CHILD_RUNS}, {"Kernel#`", CHILD_RUNS},
    {"Kernel.`", CHILD_RUNS},      {"Process.wait", CHILD_REAPS}, {"Process::Status", CHILD_REAPS},
    {"IO#close", CHILD_REAPS},     {"IO.popen", CHILD_REAPS},
};

enum child_use child_use_of(const char *method)
{
    for (size_t i = 0; method && i < ARRAY_SIZE(child_methods); i++)
        if (text_starts_with(method, child_methods[i].prefix))
            return child_methods[i].use;
    return CHILD_NONE;
}

/* A call that names no child is taken to wait for the thread's only one, if that one ended it. */
static const struct known_child *child_of(const child_list *children, const struct wait *wait)
{
    const struct wait_facts *facts = &wait->facts;
    if (wait->child_use == CHILD_RUNS)
        return children_by_kernel_pid(children, facts->youngest_child, wait->start_ns);
    if (facts->object_kind == OBJECT_CHILD)
        return children_by_pid(children, facts->object, wait->start_ns);
    if (facts->object_kind == OBJECT_PIPE)
        return children_by_pipe(children, facts->object, wait->start_ns);
    if (wait->child_use != CHILD_REAPS || !(facts->flags & WAIT_HAS_ONE_CHILD))
        return NULL;
    const struct known_child *only =
        children_by_kernel_pid(children, facts->youngest_child, wait->start_ns);
    return only && only->exit_ns && only->exit_ns <= wait->end_ns ? only : NULL;
}

static uint32_t with_label(struct profile *profile, uint32_t labels, const char *key,
                           uint32_t value)
{
    return value ? profile_label(profile, labels, profile_string(profile, key), value) : labels;
}

static uint32_t awaited_labels(const struct wait_output *output, const struct wait *wait)
{
    struct profile *profile = output->ticks->sink->profile;
    const struct known_child *known = child_of(&output->children, wait);
    uint32_t child = known ? profile_string(profile, known->child.name) : 0;
    uint32_t labels = with_label(profile, 0, AWAITED_PEER, wait->peer);
    labels = with_label(profile, labels, AWAITED_CHILD, child);
    labels = with_label(profile, labels, AWAITED_HOLDER, wait->holder.name);
    return with_label(profile, labels, AWAITED_HOLDER_WORK, wait->holder.work);
}

/*
 * A wait that is drawn from a batch stands for the others. One long one, as of a worker that has
 * run out of jobs, would then swamp the totals. But inspections meet all of those, so each counts
 * once.
 */
static bool is_long(const struct wait_output *output, uint64_t length_ns)
{
    return length_ns >= LONG_WAIT_NS &&
           length_ns >= LONG_WAIT_TICKS * tick_period_ns(output->ticks);
}

void wait_output_add_unsent(struct wait_output *output, const struct named_sample *named,
                            uint64_t start_ns, uint64_t length_ns)
{
    bool is_blocked = named->state == STATE_GVL_WAIT || named->state == STATE_IO ||
                      named->state == STATE_SLEEP || named->state == STATE_LOCK;
    if (is_blocked && named->context && is_long(output, length_ns))
        sample_sink_add_wait(output->ticks->sink, named, start_ns, length_ns, 1);
}

static void emit(struct wait_output *output, struct wait *wait)
{
    struct profile *profile = output->ticks->sink->profile;
    struct named_sample named = wait->named;
    bool is_long_wait = is_long(output, wait->length_ns);
    if (wait->facts.count && named.context &&
        (is_long_wait || !(wait->facts.flags & WAIT_IS_INCIDENTAL))) {
        struct context context = profile->contexts.items[named.context];
        context.awaited = awaited_labels(output, wait);
        if (context.awaited)
            named.context = profile_context(profile, &context);
        uint32_t count = is_long_wait ? 1 : wait->facts.count;
        sample_sink_add_wait(output->ticks->sink, &named, wait->start_ns, wait->length_ns, count);
    }
    wait->facts.count = 0;
}

static bool is_same_call(const struct wait *earlier, const struct wait *wait)
{
    if (wait->facts.call && wait->facts.call == earlier->facts.call)
        return true;
    return wait->child_use == CHILD_RUNS && wait->facts.youngest_child &&
           wait->facts.youngest_child == earlier->facts.youngest_child;
}

static bool can_join(const struct wait *earlier, const struct wait *wait)
{
    return earlier->facts.count == wait->facts.count && earlier->named.stack == wait->named.stack &&
           earlier->named.context == wait->named.context && earlier->named.run == wait->named.run;
}

void wait_log_sleep(struct wait_log *log, struct wait_output *output, const struct wait *wait,
                    bool was_futile)
{
    log->phase = PHASE_ASLEEP;
    log->asleep_ns = wait->start_ns;
    log->kind = wait->facts.flags & WAIT_IS_INCIDENTAL ? KIND_INCIDENTAL
                : wait->named.state == STATE_GVL_WAIT  ? KIND_GVL
                                                       : KIND_PLAIN;
    struct wait *latest = wait_log_latest(log);
    bool goes_on = was_futile || is_same_call(latest, wait);
    if (goes_on && latest->is_cut) {
        *latest = *wait;
        latest->facts.count = 0;
        latest->is_cut = true;
    } else if (goes_on && can_join(latest, wait)) {
        latest->facts = wait->facts;
    } else {
        emit(output, latest);
        *latest = *wait;
    }
}

void wait_log_wake(struct wait_log *log, uint64_t time)
{
    struct wait *wait = wait_log_latest(log);
    wait->end_ns = time > log->asleep_ns ? time : log->asleep_ns;
    wait->length_ns += wait->end_ns - log->asleep_ns;
    log->phase = PHASE_WOKEN;
}

void wait_log_abandon(struct wait_log *log, struct wait_output *output)
{
    struct wait *wait = wait_log_latest(log);
    if (log->phase == PHASE_ASLEEP) {
        output->ticks->sink->waits_lost += wait->named.context ? wait->facts.count : 0;
        wait->facts.count = 0;
    }
    log->phase = PHASE_NONE;
}

void wait_log_flush(struct wait_log *log, struct wait_output *output, uint64_t now)
{
    for (enum wait_kind kind = 0; kind < KIND_COUNT; kind++) {
        bool is_open = log->phase != PHASE_NONE && kind == log->kind;
        if (!is_open && log->latest[kind].end_ns + HOLD_BACK_NS < now)
            emit(output, &log->latest[kind]);
    }
}

void wait_log_close(struct wait_log *log, struct wait_output *output, uint64_t time)
{
    if (log->phase == PHASE_ASLEEP)
        wait_log_wake(log, time);
    log->phase = PHASE_NONE;
    for (enum wait_kind kind = 0; kind < KIND_COUNT; kind++)
        log->latest[kind].is_cut |= log->latest[kind].facts.count > 0;
    wait_log_flush(log, output, UINT64_MAX);
}
