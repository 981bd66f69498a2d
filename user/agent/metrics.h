/* What the agent tells Prometheus of itself. docs/metrics.md lists the metrics. */
#pragma once

#include "agent/archive.h"
#include "agent/pusher.h"
#include "session/session.h"

/*
 * The counters of all that this agent has written, gaps included, so they agree with a report of
 * its files. All zeroes is a new one.
 */
struct written_counts {
    struct counters ended;   /* of the intervals before the current one */
    struct counters current; /* as its file has them */
    uint64_t unix_ns;        /* of the last write */
};

void written_counts_deinit(struct written_counts *counts);

/* Call it whenever the current interval's file has been brought up to date. */
void written_counts_update(struct written_counts *counts, const struct profile *profile);

/* `unwritten` of the interval's samples have become a gap. */
void written_counts_end_interval(struct written_counts *counts, uint64_t unwritten);

struct metrics_sources {
    const struct written_counts *written;
    const struct archive *archive;
    const struct session *session; /* it is sampling */
    const struct pusher *pusher;
    pid_t server;
};

/* In Prometheus's text format, to free(). */
char *metrics_text(const struct metrics_sources *sources);
