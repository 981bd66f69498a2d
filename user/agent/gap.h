/*
 * A gap is a time whose samples the agent could not write. It gets a profile of its own in the
 * folder, which counts them as lost, so that a report of that time says so.
 */
#pragma once

#include "agent/archive.h"

#define GAP_REASON "not_written"

/* All zeroes is no gap. */
struct gap {
    enum profile_mode mode;
    uint32_t rate;
    uint64_t since_unix_ns;
    uint64_t until_unix_ns;
    uint64_t samples;
    struct error cause;

    struct output file; /* while there is no gap, it holds a block of the disk for the next */
    uint64_t id;        /* zero until the file has a name */
    bool is_saved;
};

/* Adds what the archive has not written of `profile`, its current interval, and tries to save. */
void gap_extend(struct gap *gap, struct archive *archive, const struct profile *profile,
                const struct error *cause);

/* Call it when writing works. It saves and reports the gap, if any, and makes ready for another. */
void gap_end(struct gap *gap, struct archive *archive);

/* Reports a gap that has not ended. */
void gap_deinit(struct gap *gap);
