/*
 * How far pushing has come, kept in the file .pushed of the agent's folder. The first line has
 * `interval` and `parts`, and each further line an id of `ahead`.
 */
#pragma once

#include "agent/archive.h"
#include "base/map.h"

struct cursor {
    uint64_t interval; /* all before this id are pushed */
    uint64_t parts;    /* and so many parts of this one */
    struct map ahead;  /* later ids that were pushed before the clock was set back */

    int fd;
    char *path;
    bool cannot_write;
};

/* Call cursor_deinit() after a failure too. */
bool cursor_open(struct cursor *cursor, const char *folder, struct error *err);
void cursor_deinit(struct cursor *cursor);

bool cursor_is_pushed(const struct cursor *cursor, uint64_t id);

/* Each also saves it. A failure to do so is told, and ends nothing. */
void cursor_move(struct cursor *cursor, uint64_t interval, uint64_t parts);

/* Moves back to an earlier id. Those of `known` that were pushed will not be pushed again. */
void cursor_rewind(struct cursor *cursor, uint64_t interval, const interval_list *known);
