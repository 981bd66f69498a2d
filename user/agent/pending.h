/* The intervals of the agent's folder as the pusher knows them, and those that it will never get.
 */
#pragma once

#include "agent/cursor.h"
#include "agent/push_status.h"

struct pending {
    const char *folder;
    const struct cursor *cursor;
    struct push_status *status;
    interval_list known;   /* in order: what the folder held, and what was announced since */
    uint64_t last;         /* no interval after this id may be pushed yet */
    struct map unreadable; /* the ids that have been counted as that */
};

void pending_deinit(struct pending *pending);

/* Reads the folder, and tells of intervals that have left it before they were pushed. */
bool pending_refresh(struct pending *pending, struct error *err);

/* So that an interval is missed even if it is deleted before the folder is read again. */
void pending_add(struct pending *pending, uint64_t id);

/* The first complete interval from the id `since` on that is not pushed whole, or zero. */
uint64_t pending_next(const struct pending *pending, uint64_t since);

/* Updates the status' figures of what waits. */
void pending_count(const struct pending *pending);

enum load_outcome {
    LOAD_DONE,
    LOAD_NEVER, /* which has been told and counted */
    LOAD_LATER, /* for the reason in `err` */
};

enum load_outcome pending_load(struct pending *pending, uint64_t id, struct profile *profile,
                               struct error *err);
