#include "import/states.h"

#include <fnmatch.h>

#include "base/text.h"
#include "profile/state_markers.h"

bool state_of_label(const char *key, const char *text, enum thread_state *state)
{
    static const struct {
        const char *key;
        const char *value;
        enum thread_state state;
    } labels[] = {
        {"%GC", "mark", STATE_GC_MARK}, /* rperf */
        {"%GC", "sweep", STATE_GC_SWEEP},
        {"%GVL", "wait", STATE_GVL_WAIT},
        {"%GVL", "blocked", STATE_IO},
        {"state", "had cpu", STATE_RUNNING}, /* Datadog */
        {"state", "waiting for gvl", STATE_GVL_WAIT},
        {"state", "sleeping", STATE_SLEEP},
        {"state", "blocked", STATE_LOCK},
        {"state", "network", STATE_IO},
        {"state", "waiting", STATE_IO},
    };
    for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
        if (text_equal(key, labels[i].key) && text_equal(text, labels[i].value)) {
            *state = labels[i].state;
            return true;
        }
    }
    return false;
}

/* The first that matches counts. Older rbspy and Datadog leave out the class. */
static const struct {
    const char *method; /* a pattern, as in a shell */
    enum thread_state state;
    bool only_waits; /* it is hardly ever seen running */
} leaves[] = {
    {"Kernel[.#]sleep", STATE_SLEEP, true},
    {"sleep", STATE_SLEEP, true},
    {"Thread.stop", STATE_SLEEP, true},
    {"Thread#join", STATE_LOCK, true},
    {"Thread#value", STATE_LOCK, true},
    {"Thread::Mutex#sleep", STATE_LOCK, true},
    {"Thread::ConditionVariable#wait", STATE_LOCK, true},
    {"Thread::*Queue#pop", STATE_LOCK, true},
    {"Thread::*Queue#*", STATE_LOCK, false},
    {"Thread::Mutex#*", STATE_LOCK, false},
    {"Monitor#*", STATE_LOCK, false},
    {"Ractor[.#:]*", STATE_LOCK, false},
    {"pop", STATE_LOCK, false},
    {"IO.select", STATE_IO, true},
    {"Kernel[.#]select", STATE_IO, true},
    {"IO#wait*", STATE_IO, true},
    {"NIO::Selector#select", STATE_IO, true},
    {"Process.wait*", STATE_IO, true},
    {"Zlib[.:]*", STATE_NOGVL, false},
    {"BCrypt::*", STATE_NOGVL, false},
    {"OpenSSL::PKey*", STATE_NOGVL, false},
};

static enum thread_state state_at(const char *method, enum thread_state given)
{
    for (size_t i = 0; method && i < ARRAY_SIZE(leaves); i++)
        if (fnmatch(leaves[i].method, method, 0) == 0)
            return given != STATE_RUNNING || leaves[i].only_waits ? leaves[i].state : given;
    return given;
}

/* Returns whether any sample is still in the given state. */
static bool restate_by_leaf(struct profile *profile, enum thread_state given)
{
    AUTO_FREE uint8_t *known = xcalloc(profile->frames.count, 1); /* 1 + the state */
    bool is_left = false;
    vec_for_each (sample, &profile->samples) {
        if (sample->state != given)
            continue;
        uint32_t leaf = profile->stacks.nodes.items[sample->stack].frame;
        if (!known[leaf])
            known[leaf] =
                1 + state_at(profile_text(profile, profile->frames.items[leaf].name), given);
        sample->state = known[leaf] - 1U;
        is_left |= sample->state == given;
    }
    return is_left;
}

void states_tell_waits_apart(struct profile *profile, const char *profiler)
{
    /* CPU time is no wait, whatever the thread was doing when it was sampled. */
    vec_for_each (sample, &profile->samples)
        if (profile->mode == MODE_CPU && sample->metric == METRIC_TIME &&
            sample->state >= STATE_GVL_WAIT)
            sample->state = STATE_RUNNING;
    if (restate_by_leaf(profile, STATE_IO) && profile->mode != MODE_CPU)
        profile_note(profile,
                     "%s does not say why a thread was without the GVL. It counts as io unless its "
                     "method shows otherwise, though it may have been busy in C code",
                     profiler);
}

void states_find_waits(struct profile *profile, const char *profiler)
{
    if (restate_by_leaf(profile, STATE_RUNNING))
        profile_note(profile,
                     "%s does not say when a thread waited. It counts as running unless it is in "
                     "a method such as sleep or IO.select",
                     profiler);
}

bool state_of_marker(const char *name, enum thread_state *state)
{
    for (enum thread_state each = 0; each < STATE_COUNT; each++) {
        if (text_equal(name, state_marker(each))) {
            *state = each;
            return true;
        }
    }
    return false;
}
