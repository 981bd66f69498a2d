/*
 * The process that answers scrapes with the text that it was last given. Being apart, no client can
 * stall sampling, and what reads the network has no privileges.
 */
#pragma once

#include <sys/types.h>

#include "agent/metrics_http.h"

/* All zeroes is one that does not run, on which all but metrics_server_start() do nothing. */
struct metrics_server {
    pid_t pid;
    int socket;
};

/* Call it before sampling starts, and after any other fork() that has no exec. It tells its URL. */
bool metrics_server_start(struct metrics_server *server, const struct listen_address *address,
                          struct error *err);

/* It never waits. If the process has died, it says so and stops the server. */
void metrics_server_publish(struct metrics_server *server, const char *text);

void metrics_server_stop(struct metrics_server *server);
