/* Posts to the store with libcurl, which is loaded only now: no other command pays for it. */
#pragma once

#include "agent/destination.h"

struct http;

enum post_outcome {
    POST_ACCEPTED,
    POST_REJECTED, /* the store will never take this request */
    POST_FAILED,   /* it may later */
};

/* Connects to nothing yet, but checks the files that `destination` names. */
struct http *http_create(const struct destination *destination, struct error *err);
void http_destroy(struct http *http);

/* The credentials are read anew each time. `pause_s` is what a Retry-After asked for, or zero. */
enum post_outcome http_post(struct http *http, const char *json, uint64_t *pause_s,
                            struct error *err);
