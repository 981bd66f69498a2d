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

static void add(const struct sample_sink *sink, const struct named_sample *named,
                struct sample sample)
{
    sample.state = named->state;
    sample.context = named->context;
    sample.stack = named->stack;
    sample.run = named->run;
    profile_add_sample(sink->profile, &sample);
}

void sample_sink_count(struct sample_sink *sink, unsigned reasons, uint64_t samples)
{
    struct counters *counters = &sink->profile->counters;
    counters->samples += samples;
    counters->truncated += reasons & REASON_BIT(REASON_TOO_DEEP) ? samples : 0;
    counters->unresolved += reasons & ~RESOLVED_REASONS ? samples : 0;
    for (; reasons; reasons &= reasons - 1)
        sink->reasons[__builtin_ctz(reasons)] += samples;
}

void sample_sink_add(struct sample_sink *sink, const struct named_sample *named, uint64_t time,
                     uint64_t ticks, uint32_t halvings)
{
    if (!named->context)
        return;
    uint64_t end = sample_sink_offset(sink, time), weight = ticks * sink->period_ns << halvings;
    add(sink, named,
        (struct sample){end > weight ? end - weight : 0, weight, ticks, .metric = METRIC_TIME});
    if (!mode_is_of_memory(sink->profile->mode))
        sample_sink_count(sink, named->reasons, ticks);
}

void sample_sink_add_memory(const struct sample_sink *sink, const struct named_sample *named,
                            uint64_t time, uint64_t samples, enum memory_metric metric,
                            uint64_t amount)
{
    add(sink, named,
        (struct sample){sample_sink_offset(sink, time), amount, samples,
                        .metric = profile_find_memory_metric(sink->profile, metric)});
}

void sample_sink_add_amount(const struct sample_sink *sink, const struct named_sample *named,
                            uint64_t time, uint32_t metric, uint64_t amount)
{
    add(sink, named, (struct sample){sample_sink_offset(sink, time), amount, 1, .metric = metric});
}

void sample_sink_add_record(struct sample_sink *sink, const struct named_sample *named,
                            const struct sample_record *record)
{
    if (record->header.kind != RECORD_FAULT) {
        sample_sink_add(sink, named, record->time, sample_ticks(record), record->halvings);
        return;
    }
    sample_sink_add_memory(sink, named, record->time, 1, MEMORY_BYTES,
                           record->faults * (uint64_t)getpagesize());
    sample_sink_count(sink, named->reasons, 1);
}

void sample_sink_add_wait(struct sample_sink *sink, const struct named_sample *named,
                          uint64_t start_ns, uint64_t length_ns, uint64_t count)
{
    sink->waits_metric = sink->waits_metric ?: profile_add_waits_metric(sink->profile);
    if (!sink->waits_metric) {
        sink->waits_lost += count;
        return;
    }
    add(sink, named,
        (struct sample){sample_sink_offset(sink, start_ns), length_ns * count, count,
                        .metric = sink->waits_metric});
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
