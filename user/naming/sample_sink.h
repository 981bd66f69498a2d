/* Adds named samples to the profile, and counts by reason whatever is lost or wrong with them. */
#pragma once

#include "profile/profile.h"
#include "reasons.h"

/* A sample in the profile's terms, but for its time. One that --when excludes has no context. */
struct named_sample {
    uint32_t context;
    uint32_t stack;
    uint32_t run;
    uint32_t reasons; /* of REASON_BIT() */
    uint32_t state;   /* enum thread_state */
};

/* Begin it with the first three members, and zeroes; and again for each new profile. */
struct sample_sink {
    struct profile *profile;
    uint64_t period_ns;
    uint64_t start_ns; /* of the profile, on the monotonic clock */
    uint64_t reasons[REASON_COUNT];
};

/* For the `periods` that ended at `time`. */
void sample_sink_add(struct sample_sink *sink, const struct named_sample *named, uint64_t time,
                     uint64_t periods);

/* Counts samples that were taken and will never be added. */
void sample_sink_lose(struct sample_sink *sink, enum reason_id reason, uint64_t count);

/* Copies the counts by reason into the profile. */
void sample_sink_update_reasons(const struct sample_sink *sink);
