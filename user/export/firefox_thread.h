/* Writes one thread of a Firefox profile, with ids from the tables that all threads share. */
#pragma once

#include "analysis/paths.h"
#include "analysis/timeline.h"
#include "export/json_writer.h"
#include "export/report.h"

#define FIREFOX_MARKER_DATA "{\"type\":\"State\"}"
#define FIREFOX_MARKER_SCHEMA                                                                     \
    "[{\"name\":\"State\",\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"]," \
    "\"description\":\"Inferred from samples\",\"fields\":[]}]"

struct firefox {
    struct json json;
    struct paths paths;
    struct timeline timeline;
    struct strings strings;
    id_list stack_of_path;
    uint32_t marker_names[STATE_COUNT]; /* strings */
    uint32_t *work_names; /* by label: its value's string, if it is of a run or a query */
    uint64_t interval_ns;
    struct map pids; /* to 1 + the first process that had it */
    struct map tids; /* those that a thread has had */
};

/* NULL for a state that gets no marker. */
const char *firefox_marker_name(enum thread_state state);

void firefox_write_thread(struct firefox *firefox, const struct lane *lane);
