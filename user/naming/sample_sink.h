/* Adds named samples to the profile, and counts by reason whatever is lost or wrong with them. */
#pragma once

#include "profile/profile.h"
#include "records.h"

/* A sample in the profile's terms, but for its time. One that --when excludes has no context. */
struct named_sample {
    uint32_t context;
    uint32_t stack;
    uint32_t run;
    uint32_t reasons; /* of REASON_BIT() */
    uint32_t state;   /* enum thread_state */
};

/* The name of a stack's innermost frame, or NULL. */
static inline const char *stack_leaf_name(const struct profile *profile, uint32_t stack)
{
    uint32_t frame = stack ? profile->stacks.nodes.items[stack].frame : 0;
    return profile_text(profile, profile->frames.items[frame].name);
}

/* Begin it with the first three members, and zeroes; and again for each new profile. */
struct sample_sink {
    struct profile *profile;
    uint64_t period_ns; /* at the rate that was asked for */
    uint64_t start_ns;  /* of the profile, on the monotonic clock */
    uint64_t reasons[REASON_COUNT];
    uint64_t waits_lost;   /* by the loader; those that the sampler loses come on top */
    uint32_t waits_metric; /* zero until it is needed */
};

/* For the `ticks` that ended at `time`, of a rate that had been halved so many times. */
void sample_sink_add(struct sample_sink *sink, const struct named_sample *named, uint64_t time,
                     uint64_t ticks, uint32_t halvings);

/* One of the sampler's own: a tick, or page faults. */
void sample_sink_add_record(struct sample_sink *sink, const struct named_sample *named,
                            const struct sample_record *record);

/* What `samples` samples of memory stand for. It leaves the counters alone. */
void sample_sink_add_memory(const struct sample_sink *sink, const struct named_sample *named,
                            uint64_t time, uint64_t samples, enum memory_metric metric,
                            uint64_t amount);

/* One sample of any other metric, by its id. It too leaves the counters alone. */
void sample_sink_add_amount(const struct sample_sink *sink, const struct named_sample *named,
                            uint64_t time, uint32_t metric, uint64_t amount);

/* Counts samples of the profile's own metric that were added, and what is wrong with them. */
void sample_sink_count(struct sample_sink *sink, unsigned reasons, uint64_t samples);

/* Since the profile's start. */
static inline uint64_t sample_sink_offset(const struct sample_sink *sink, uint64_t time)
{
    return time > sink->start_ns ? time - sink->start_ns : 0;
}

/* One wait, which stands for `count`. It is no tick, and the profile's counters leave it out. */
void sample_sink_add_wait(struct sample_sink *sink, const struct named_sample *named,
                          uint64_t start_ns, uint64_t length_ns, uint64_t count);

/* Counts samples that were taken and will never be added. */
void sample_sink_lose(struct sample_sink *sink, enum reason_id reason, uint64_t count);

/* Copies the counts by reason into the profile. */
void sample_sink_update_reasons(const struct sample_sink *sink);
