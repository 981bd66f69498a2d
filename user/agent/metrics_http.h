/* The little of HTTP that a scrape takes: an address to listen on, and an answer to a request. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define MAX_REQUEST_BYTES 8192

struct listen_address {
    char host[256];
    char port[6];
};

/* PORT, :PORT or HOST:PORT. Without a host it is the loopback interface. */
bool listen_address_parse(struct listen_address *address, const char *text, struct error *err);

/* A socket that does not block, or -1. `url` is to free(), and has the port that 0 was given. */
int listen_address_open(const struct listen_address *address, char **url, struct error *err);

/*
 * The whole response, to free(); or NULL while the request's headers may be incomplete. `metrics`
 * is NULL if there are none yet, and `age_ns` tells how long ago they were read.
 */
char *metrics_response(const char *request, const char *metrics, uint64_t age_ns);
