/* Posts to the store with libcurl, which is loaded only now: no other command pays for it. */
#pragma once

#include "agent/destination.h"

struct http;

/* Connects to nothing yet, but checks the files that `destination` names. */
struct http *http_create(const struct destination *destination, struct error *err);
void http_destroy(struct http *http);

static inline void http_cleanup(struct http **http)
{
    if (*http)
        http_destroy(*http);
}

/*
 * The credentials are read anew each time. `pause_s` is set to what a Retry-After asked for, and
 * `why` as by the protocol's judge().
 */
enum push_outcome http_post(struct http *http, const byte_buffer *body, uint64_t *pause_s,
                            struct error *why);
