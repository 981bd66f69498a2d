/* Memory over time, in a line. */
#pragma once

#include "analysis/trends.h"

/* Such as "+1.5 MiB/s" or "-20 KiB/min"; empty if it is unknown. */
struct formatted format_slope(double bytes_per_second);

/* Each is printable, to free(); or NULL if there is nothing to say. */
char *describe_growth(const struct trends *ranked); /* of the process that grew most */
char *describe_gc_runs(const struct trends *trends);

/* Of all processes together, for `top`. It is never NULL. */
char *describe_trends_briefly(const struct trends *trends);
