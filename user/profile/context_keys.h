/* The keys of a context's `work` and `awaited`. Their names are part of the file format. */
#pragma once

#include <stdbool.h>

/* What the code was working on. A set has its keys in this order. */
enum work_key {
    WORK_TEST,
    WORK_ENDPOINT,
    WORK_JOB,
    WORK_REQUIRE,
    WORK_QUERY,
    WORK_CLASS, /* of the object that was allocated */
    WORK_KEY_COUNT,
};

static inline const char *work_key_name(enum work_key key)
{
    static const char *const names[WORK_KEY_COUNT] = {
        [WORK_TEST] = "test",       [WORK_ENDPOINT] = "endpoint", [WORK_JOB] = "job",
        [WORK_REQUIRE] = "require", [WORK_QUERY] = "query",       [WORK_CLASS] = "class",
    };
    return names[key];
}

static inline bool work_key_has_runs(enum work_key key)
{
    return key <= WORK_JOB;
}

/* What a wait was for. */
#define AWAITED_PEER "peer"     /* of a socket: "10.0.0.7:5432", or the path of a Unix socket */
#define AWAITED_CHILD "child"   /* the name of a child process's program */
#define AWAITED_HOLDER "holder" /* the name of the thread that had the GVL or the lock */
#define AWAITED_HOLDER_WORK "holder_work" /* that thread's endpoint, job or test */
