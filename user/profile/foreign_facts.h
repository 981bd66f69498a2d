/* What only a profile that was read from another profiler's file has. */
#pragma once

/* The name of the profiler or format. Collapsed stacks lack it, as does a plain pprof of time. */
#define FACT_IMPORTED "imported from"

/*
 * A file without stacks gives samples of one frame, and this metric beside them, in the same unit:
 * what a method spent in those that it called. With a line, the frame stands for that line alone.
 */
#define METRIC_NAME_CALLEES "callees"
