/*
 * Decides what to push next and when: each service's intervals in order, and each part once. A
 * service that the store fails falls behind by itself, as cursor.h describes.
 */
#pragma once

#include "agent/backoff.h"
#include "agent/destination.h"
#include "agent/pending.h"

#define BACKLOG_IDLE UINT64_MAX

/* Sends a request, as http_post() does. */
typedef enum push_outcome poster(void *context, const byte_buffer *body, uint64_t *pause_s,
                                 struct error *why);

/* What is known of a service that lags, beside its position. */
struct lagging_service {
    struct backoff backoff;
    char *name; /* NULL until a failure of it has been told */
};

struct backlog {
    struct push_status status; /* up to date after each call */

    const struct destination *destination;
    poster *post;
    void *context;
    struct cursor cursor;
    struct pending pending;

    struct backoff head; /* while it is stuck */
    struct lagging_service lagging[MAX_LAGGING];
    struct backoff retries; /* of all services together, while no request at all succeeds */
    bool is_last_round;

    uint64_t complained_ns; /* zero unless a failure has been told, and its end has not */
    uint64_t last_warning;  /* a hash of what the store last added to a receipt */
    struct map told_labels;
};

/* It must not be moved afterwards. Call backlog_deinit() after a failure too. */
bool backlog_init(struct backlog *backlog, const char *folder,
                  const struct destination *destination, poster *post, void *context,
                  struct error *err);
void backlog_deinit(struct backlog *backlog);

/*
 * The intervals up to the id `last` are complete, and any that is still to come will be later.
 * `is_interval` says that one with that very id has been written.
 */
void backlog_set_last(struct backlog *backlog, uint64_t last, bool is_interval);

/* When backlog_step() has something to do, on the clock of monotonic_ns(); or BACKLOG_IDLE. */
uint64_t backlog_due_ns(const struct backlog *backlog);

/* Reads one interval, and pushes what is due of it. */
void backlog_step(struct backlog *backlog);

/* Pushes what it can without a pause, and gives whatever is failing one more try. */
void backlog_finish(struct backlog *backlog);
