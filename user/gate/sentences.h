/* An outcome in words. The caller frees each. They hold no text of the profiled program. */
#pragma once

#include "gate/outcome.h"

/* The verdict of the comparison, with the figure that it rests on. */
char *describe_comparison(const struct outcome *outcome);

/* NULL unless outcome_waits_longer(). */
char *describe_longer_wait(const struct outcome *outcome);

/* How the runs were made and what was corrected, or NULL if there is nothing to explain. */
char *describe_adjustment(const struct outcome *outcome);

/* How long an inconclusive check would have to take in all; zero if there is no telling. */
uint64_t outcome_time_needed_ns(const struct outcome *outcome);
