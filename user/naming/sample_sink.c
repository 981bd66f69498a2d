#include "naming/sample_sink.h"

/* A gap among the native frames leaves the Ruby stack whole, so these count only as reasons. */
#define NATIVE_REASONS \
    (REASON_BIT(REASON_NATIVE_SYMBOLS_LATE + 1) - REASON_BIT(REASON_NATIVE_NO_TABLE))

/* These leave every frame named. */
#define RESOLVED_REASONS \
    (NATIVE_REASONS | REASON_BIT(REASON_TOO_DEEP) | REASON_BIT(REASON_CONTEXT_UNREADABLE))

#define X(id, name) [REASON_##id] = (name),
static const char *const reason_names[REASON_COUNT] = {REASONS(X)};
#undef X

void sample_sink_add(struct sample_sink *sink, const struct named_sample *named, uint64_t time,
                     uint64_t periods)
{
    if (!named->context)
        return;
    uint64_t end = time > sink->start_ns ? time - sink->start_ns : 0;
    uint64_t weight = periods * sink->period_ns;
    struct sample sample = {
        .start_ns = end > weight ? end - weight : 0,
        .weight = weight,
        .count = periods,
        .metric = METRIC_TIME,
        .state = named->state,
        .context = named->context,
        .stack = named->stack,
        .run = named->run,
    };
    profile_add_sample(sink->profile, &sample);

    struct counters *counters = &sink->profile->counters;
    unsigned reasons = named->reasons;
    counters->samples += periods;
    counters->truncated += reasons & REASON_BIT(REASON_TOO_DEEP) ? periods : 0;
    counters->unresolved += reasons & ~RESOLVED_REASONS ? periods : 0;
    for (; reasons; reasons &= reasons - 1)
        sink->reasons[__builtin_ctz(reasons)] += periods;
}

void sample_sink_add_wait(struct sample_sink *sink, const struct named_sample *named,
                          uint64_t start_ns, uint64_t length_ns, uint64_t count)
{
    static const struct metric waits = {METRIC_NAME_WAITS, UNIT_NANOSECONDS, false};
    struct error err;
    if (!sink->waits_metric && !profile_metric(sink->profile, &waits, &sink->waits_metric, &err)) {
        sink->waits_lost += count;
        return;
    }
    struct sample sample = {
        .start_ns = start_ns > sink->start_ns ? start_ns - sink->start_ns : 0,
        .weight = length_ns * count,
        .count = count,
        .metric = sink->waits_metric,
        .state = named->state,
        .context = named->context,
        .stack = named->stack,
        .run = named->run,
    };
    profile_add_sample(sink->profile, &sample);
}

void sample_sink_lose(struct sample_sink *sink, enum reason_id reason, uint64_t count)
{
    sink->profile->counters.lost += count;
    sink->reasons[reason] += count;
}

void sample_sink_update_reasons(const struct sample_sink *sink)
{
    for (size_t i = REASON_NONE + 1; i < REASON_COUNT; i++)
        if (sink->reasons[i])
            *profile_reason(sink->profile, reason_names[i]) = sink->reasons[i];
}
