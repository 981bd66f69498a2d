/* Pushes the intervals in the agent's folder, oldest first, and keeps there how far it has come. */
#pragma once

#include "agent/http.h"

struct backlog {
    const char *folder;
    const struct destination *destination;
    struct http *http;
    int bookmark; /* the file that holds the next two */

    uint64_t interval; /* all before this id are pushed */
    uint64_t parts;    /* and so many parts of this one */
    bool stuck;        /* that interval could not be pushed */
    uint64_t pause_s;  /* what the store asked for when it last failed */
};

/* Call backlog_deinit() after a failure too. */
bool backlog_init(struct backlog *backlog, const char *folder,
                  const struct destination *destination, struct error *err);
void backlog_deinit(struct backlog *backlog);

/* Pushes the intervals up to the id `last`. False if some are left for another try. */
bool backlog_push(struct backlog *backlog, uint64_t last, struct error *err);
