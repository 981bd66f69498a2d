/* Memory over time, as the members "memory" and "gc". */
#pragma once

#include "analysis/trends.h"
#include "export/json_writer.h"

/* Of a profile, reading by reading. */
void json_readings(struct json *json, const struct view *view);

/* Of `rbpf stat`, by process and by reason. */
void json_trends(struct json *json, const struct trends *ranked);
