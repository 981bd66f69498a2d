/* The fibers of a snapshot: their stacks, what each waits for, and which are deadlocked. */
#pragma once

#include "ruby/fibers.h"
#include "wall/snapshot_reader.h"

/* All zeroes is an empty one. */
struct found_fibers {
    struct fiber_format format;
    struct fiber_list list;
};

void found_fibers_deinit(struct found_fibers *found);

/* Walks the heap. */
bool snapshot_find_fibers(const struct snapshot_reader *reader, struct found_fibers *found,
                          struct error *err);

/* Gives the snapshot's threads, which must all have been read, their fibers. */
void snapshot_add_fibers(struct snapshot_reader *reader, const struct found_fibers *found);
