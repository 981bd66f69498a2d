/*
 * How far pushing has come, kept in the file .pushed of the agent's folder.
 *
 * The head moves through the intervals, and through each one's services in the order of their
 * keys. A service that fails gets a position of its own. The head passes over it from then on, and
 * it follows through what the head has passed until it has caught up.
 */
#pragma once

#include "agent/archive.h"
#include "base/map.h"

#define MAX_LAGGING 256

struct position {
    uint64_t interval; /* all before this id are done */
    uint64_t service;  /* its key. At the head, those with lower keys are done with `interval` */
    uint64_t parts;    /* so many of that service's parts of `interval` are done */
};

struct cursor {
    struct position head;
    struct position lagging[MAX_LAGGING]; /* one with no service is free */
    struct map ahead; /* later ids that were pushed whole before the clock was set back */

    uint64_t naming; /* under which the positions hold: see series_naming_hash() */
    uint64_t cutting;
    int fd;
    char *path;
    bool cannot_write;
};

/*
 * Positions that were saved under another naming or cutting move back to where they mean the same,
 * with a message. Call cursor_deinit() after a failure too.
 */
bool cursor_open(struct cursor *cursor, const char *folder, uint64_t naming, uint64_t cutting,
                 struct error *err);
void cursor_deinit(struct cursor *cursor);

/* Every service is done with the intervals before this id. */
uint64_t cursor_oldest(const struct cursor *cursor);

static inline bool cursor_is_ahead(const struct cursor *cursor, uint64_t id)
{
    return map_get_number(&cursor->ahead, id);
}

/* Whether the head has left that service's share of the interval behind it. */
bool cursor_has_passed(const struct cursor *cursor, uint64_t id, uint64_t service);

/* The position of a service that lags, or for zero a free one; or NULL. */
struct position *cursor_find(struct cursor *cursor, uint64_t service);

/* Sets and saves the head or one of `lagging`. A failure to save is told, and ends nothing. */
void cursor_move(struct cursor *cursor, struct position *position, struct position to);

/* Moves back to an earlier id. Those of `known` that were pushed whole are not pushed again. */
void cursor_rewind(struct cursor *cursor, uint64_t interval, const interval_list *known);
