#include "recorder/counts.h"

static void set_gauge(struct profile *profile, const struct sampler_counters *before,
                      const struct sampler_counters *now)
{
    uint64_t readings = now->gauge_readings - before->gauge_readings;
    uint64_t speeds = now->gauge_speeds - before->gauge_speeds;
    if (!readings)
        return;
    AUTO_FREE char *text = xasprintf("%.0f loops/s", (double)speeds / (double)readings);
    profile_set_fact(profile, FACT_GAUGE, text);
}

static void add_notes(struct profile *profile, const struct totals *before,
                      const struct totals *now)
{
    if (now->sampler.throttles != before->sampler.throttles)
        profile_note(profile, "the kernel throttled the timers, so times are too short. Lower "
                              "--rate, or raise kernel.perf_event_max_sample_rate");
    if (now->sampler.not_followed != before->sampler.not_followed)
        profile_note(profile, "some processes were missed: rbpf follows at most %d at once",
                     MAX_PROCESSES);
    if (now->sampler.events_lost != before->sampler.events_lost ||
        now->sampler.unexamined_lost != before->sampler.unexamined_lost)
        profile_note(profile, "processes began or ended while the ring buffer was full, and may be "
                              "missing in part or whole");
    if (now->resource_failures != before->resource_failures)
        profile_note(profile,
                     "rbpf ran out of file descriptors or memory, so processes, threads or "
                     "native frames may be missing. Raise `ulimit -n`");
}

void count_since(struct sample_sink *sink, const struct totals *before, const struct totals *now)
{
    uint64_t ring_full = now->sampler.ring_full - before->sampler.ring_full;
    sample_sink_lose(sink, REASON_RING_FULL, ring_full - sink->reasons[REASON_RING_FULL]);
    sink->reasons[REASON_THROTTLED] = now->sampler.throttles - before->sampler.throttles;
    sink->reasons[REASON_PROCESS_MISSED] = now->sampler.not_followed - before->sampler.not_followed;
    sink->reasons[REASON_WAIT_LOST] =
        sink->waits_lost + now->sampler.waits_lost - before->sampler.waits_lost;
    if (sink->reasons[REASON_WAIT_LOST])
        profile_note(sink->profile,
                     "some waits could not be recorded, so their counts are too low");
    sink->reasons[REASON_ALLOCATION_LOST] =
        now->sampler.refills_lost - before->sampler.refills_lost;
    sample_sink_update_reasons(sink);
    sink->profile->counters.taken = now->taken - before->taken;
    set_gauge(sink->profile, &before->sampler, &now->sampler);
    add_notes(sink->profile, before, now);
}
