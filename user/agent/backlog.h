/* Pushes the intervals in the agent's folder, oldest first, and keeps there how far it has come. */
#pragma once

#include "agent/cursor.h"
#include "agent/http.h"

struct backlog {
    const char *folder;
    const struct destination *destination;
    struct http *http;
    struct cursor cursor;
    interval_list known; /* what the folder held when it was last read */
    uint64_t last;       /* no interval after this id may be pushed yet */
    uint64_t pause_s;    /* what the store asked for when it last failed */
};

/* Call backlog_deinit() after a failure too. */
bool backlog_init(struct backlog *backlog, const char *folder,
                  const struct destination *destination, struct error *err);
void backlog_deinit(struct backlog *backlog);

/* The intervals up to the id `last` are complete, and any that is still to come will be later. */
void backlog_set_last(struct backlog *backlog, uint64_t last);

/* Pushes the complete intervals. False if some are left for another try. */
bool backlog_push(struct backlog *backlog, struct error *err);
