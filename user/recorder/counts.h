/*
 * A profile's counters. `taken` is counted where samples arise, apart from those that are recorded
 * and lost, so a sample that vanished on the way would show as a difference.
 */
#pragma once

#include "naming/sample_sink.h"
#include "sampler/sampler.h"

/* Totals since the recorder began. */
struct totals {
    struct sampler_counters sampler;
    uint64_t taken;
    uint64_t resource_failures;
};

/*
 * Sets the counters, facts and notes of the sink's profile from what has come since `before`, and
 * remembers nothing. Call it as often as the profile is written.
 */
void count_since(struct sample_sink *sink, const struct totals *before, const struct totals *now);
