/* What `rbpf stat` keeps of its samples. They come in batches, so that memory stays bounded. */
#pragma once

#include "analysis/work.h"

/* Of one list. Any further names are put together under DIGEST_OTHER. */
#define DIGEST_MAX_ENTRIES 10000
#define DIGEST_OTHER "[other]"

/* An endpoint, a job or a test; or a line of the application. */
struct digest_entry {
    char *name;  /* of a line: its file, or NULL for stacks with no application code */
    char *place; /* that file's short path */
    int32_t line;
    uint64_t total_ns;
    uint64_t shares[SHARE_COUNT];
    uint64_t runs;
    uint64_t brief_runs; /* as in struct run_summary */
};

struct digest_list {
    VEC(struct digest_entry) entries;
    struct map index;
};

#define DIGEST_WORK_KEYS (WORK_JOB + 1)

/* Begin it with the first two members, and zeroes. */
struct digest {
    bool with_lines;
    bool with_idle; /* in the lines */

    uint64_t state_ns[STATE_COUNT];
    uint64_t idle_ns[STATE_COUNT];             /* a part of that */
    struct digest_list work[DIGEST_WORK_KEYS]; /* by the keys that have runs */
    struct digest_list lines;
    struct map last_runs; /* the identities of the last batch's, which may go on in the next */
};

void digest_deinit(struct digest *digest);

/* Adds all of a profile's samples. What is idle is told from these alone. */
void digest_add(struct digest *digest, const struct profile *profile);

/* Puts the largest entries first. Nothing may be added afterwards. */
void digest_rank(struct digest *digest);
