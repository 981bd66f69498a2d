/* The agent's folder: a profile for each interval, named for its start, within a limit of size. */
#pragma once

#include "base/output.h"
#include "store/writer.h"

struct interval {
    uint64_t id; /* its start in Unix milliseconds, or the first after that which is free */
    uint64_t bytes;
};

typedef VEC(struct interval) interval_list;

/* All zeroes is a closed one. */
struct archive {
    const char *folder;
    uint64_t limit;
    int lock;
    interval_list intervals; /* the complete ones, in the order in which they were written */
    uint64_t bytes;

    /* The interval that is being written, if its id is not zero, and how much of it has been. */
    struct interval current;
    struct output output;
    struct store_writer *writer;
    uint64_t written_ns;
    uint64_t written_samples;
};

/* Makes the folder if need be. Fails if another agent has it. */
bool archive_open(struct archive *archive, const char *folder, uint64_t limit, struct error *err);
void archive_close(struct archive *archive);

/*
 * Adds what is new in `profile` to the current interval's file, beginning one if there is none.
 * Only then does it prune: a full disk deletes nothing. After
 * a failure the next call tries it all again; `profile` keeps its samples unless a writer has them.
 */
bool archive_append(struct archive *archive, struct profile *profile, struct error *err);

/* How many of the current interval's samples, recorded or lost, its file does not count yet. */
uint64_t archive_unwritten_samples(const struct archive *archive, const struct profile *profile);

/* Ends the current interval, giving up whatever could not be written. True if it has a file. */
bool archive_end_interval(struct archive *archive);

/* Names another file that was opened in the folder, as the interval that began at that time. */
bool archive_adopt(struct archive *archive, struct output *file, uint64_t start_unix_ns,
                   uint64_t *id, struct error *err);

/* Deletes the oldest intervals that are over the limit. The newest stays. */
void archive_prune(struct archive *archive);

/* Appends the intervals in a folder, oldest first and without sizes. Other files are not ours. */
bool archive_list(const char *folder, interval_list *intervals, struct error *err);

/* To free(). */
char *archive_path(const char *folder, uint64_t id);
