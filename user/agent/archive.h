/* The agent's folder: a profile for each interval, named for its start, within a limit of size. */
#pragma once

#include "base/output.h"
#include "store/writer.h"

struct interval {
    uint64_t id; /* its start, in Unix milliseconds; but always above those before it */
    uint64_t bytes;
};

typedef VEC(struct interval) interval_list;

/* All zeroes is a closed one. */
struct archive {
    const char *folder;
    uint64_t limit;
    int lock;
    interval_list intervals; /* oldest first */
    uint64_t bytes;

    /* The last interval, while it is being written. */
    struct output output;
    struct store_writer *writer;
};

/* Makes the folder if need be. Fails if another agent has it. */
bool archive_open(struct archive *archive, const char *folder, uint64_t limit, struct error *err);
void archive_close(struct archive *archive);

/*
 * Adds what is new in `profile` to the current interval's file, beginning one if there is none.
 * Then it deletes the oldest intervals that are over the limit: a full disk deletes nothing. After
 * a failure the next call tries it all again; `profile` keeps its samples unless a writer has them.
 */
bool archive_append(struct archive *archive, struct profile *profile, struct error *err);

/* Ends the current interval, giving up whatever could not be written. */
void archive_end_interval(struct archive *archive);

/* Zero in an empty folder. */
uint64_t archive_last_id(const struct archive *archive);

/* Appends the intervals in a folder, oldest first and without sizes. Other files are not ours. */
bool archive_list(const char *folder, interval_list *intervals, struct error *err);

/* To free(). */
char *archive_path(const char *folder, uint64_t id);
