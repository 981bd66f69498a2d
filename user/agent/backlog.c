#include "agent/backlog.h"

#include "agent/series.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define LONGEST_PAUSE_S 60
#define LONGEST_SHARED_PAUSE_S 10
#define COMPLAIN_EVERY_NS (600 * NS_PER_S)

bool backlog_init(struct backlog *backlog, const char *folder,
                  const struct destination *destination, poster *post, void *context,
                  struct error *err)
{
    *backlog = (struct backlog){
        .destination = destination,
        .post = post,
        .context = context,
        .pending = {.folder = folder, .cursor = &backlog->cursor, .status = &backlog->status}};
    if (!cursor_open(&backlog->cursor, folder, series_naming_hash(destination),
                     series_cutting_hash(destination), err))
        return false;
    /* As far as is known, what failed for the last agent still does. */
    for (size_t i = 0; i < MAX_LAGGING; i++)
        backlog->lagging[i].backoff.pause_ns = backlog->cursor.lagging[i].service ? NS_PER_S : 0;
    return pending_refresh(&backlog->pending, err);
}

void backlog_deinit(struct backlog *backlog)
{
    for (size_t i = 0; i < MAX_LAGGING; i++)
        free(backlog->lagging[i].name);
    cursor_deinit(&backlog->cursor);
    pending_deinit(&backlog->pending);
    map_deinit(&backlog->told_labels);
}

/* The interval that the service at that index of `lagging` has to push next, or zero. */
static uint64_t next_of_lagging(const struct backlog *backlog, size_t index)
{
    const struct position *position = &backlog->cursor.lagging[index];
    uint64_t id = position->service ? pending_next(&backlog->pending, position->interval) : 0;
    return id && cursor_has_passed(&backlog->cursor, id, position->service) ? id : 0;
}

static uint64_t due_of_lagging(const struct backlog *backlog, size_t index)
{
    const struct backoff *own = &backlog->lagging[index].backoff;
    bool waits_its_turn = backoff_is_failing(own) && !backlog->is_last_round;
    return waits_its_turn && backlog->retries.due_ns > own->due_ns ? backlog->retries.due_ns
                                                                   : own->due_ns;
}

static uint64_t next_of_head(const struct backlog *backlog)
{
    return pending_next(&backlog->pending, backlog->cursor.head.interval);
}

uint64_t backlog_due_ns(const struct backlog *backlog)
{
    uint64_t due = next_of_head(backlog) ? backlog->head.due_ns : BACKLOG_IDLE;
    for (size_t i = 0; i < MAX_LAGGING; i++)
        if (next_of_lagging(backlog, i) && due_of_lagging(backlog, i) < due)
            due = due_of_lagging(backlog, i);
    return due;
}

/* Hands the services that have caught up back to the head, and brings the status up to date. */
static void update_lagging(struct backlog *backlog)
{
    struct push_status *status = &backlog->status;
    status->services_failing = 0;
    for (size_t i = 0; i < MAX_LAGGING; i++) {
        struct lagging_service *lagging = &backlog->lagging[i];
        struct position *position = &backlog->cursor.lagging[i];
        if (next_of_lagging(backlog, i)) {
            status->services_failing += backoff_is_failing(&lagging->backoff);
            continue;
        }
        if (position->service)
            cursor_move(&backlog->cursor, position, (struct position){0});
        if (lagging->name && !backoff_is_failing(&lagging->backoff))
            message("service %s has caught up", lagging->name);
        free(lagging->name);
        *lagging = (struct lagging_service){0};
    }
    pending_count(&backlog->pending);
    if (backlog->complained_ns && !status->intervals_waiting) {
        message("pushing again; no interval waits any longer");
        backlog->complained_ns = 0;
    }
}

void backlog_set_last(struct backlog *backlog, uint64_t last, bool is_interval)
{
    struct error err;
    backlog->pending.last = last;
    if (last + 1 < backlog->cursor.head.interval) /* the clock has been set back */
        cursor_rewind(&backlog->cursor, last + 1, &backlog->pending.known);
    if (is_interval)
        pending_add(&backlog->pending, last);
    if (!pending_refresh(&backlog->pending, &err))
        message("%s", err.message);
    update_lagging(backlog);
}

/* The pushing of one interval. */
struct attempt {
    struct backlog *backlog;
    uint64_t id;
    const struct series_set *set;

    /* Of the service at hand. */
    const struct service *service;
    struct position *position;
    uint64_t parts; /* that have been cut */

    /* Of the last request. */
    enum push_outcome outcome;
    uint64_t pause_s;
    struct error why;
};

static void count_request(struct push_status *status, enum push_outcome outcome, size_t bytes,
                          uint64_t samples)
{
    if (outcome == PUSH_DELIVERED) {
        status->requests_delivered++;
        status->bytes_delivered += bytes;
        status->samples_delivered += samples;
        status->last_delivery_unix_ns = clock_ns(CLOCK_REALTIME);
    } else if (outcome == PUSH_REJECTED) {
        status->requests_rejected++;
        status->samples_rejected += samples;
    } else {
        status->requests_failed++;
    }
}

static void tell_answer(const struct attempt *attempt, uint64_t samples)
{
    struct backlog *backlog = attempt->backlog;
    const char *text = attempt->why.message;
    uint64_t warning = hash_bytes(0, text, strlen(text));
    if (attempt->outcome == PUSH_REJECTED) {
        AUTO_FREE char *path = archive_path(backlog->pending.folder, attempt->id);
        message("the store rejects service %s of %s, so %s of its samples stay on disk only: %s",
                attempt->service->name, path, format_count(samples).text, text);
    } else if (*text && warning != backlog->last_warning) {
        message("the store takes the profiles, with a warning: %s", text);
        backlog->last_warning = warning;
    }
}

static bool push_part(void *context, const struct request *request, uint64_t samples)
{
    struct attempt *attempt = context;
    struct backlog *backlog = attempt->backlog;
    if (attempt->parts++ < attempt->position->parts)
        return true;
    attempt->pause_s = 0;
    attempt->why.message[0] = '\0';
    attempt->outcome =
        backlog->post(backlog->context, &request->body, &attempt->pause_s, &attempt->why);
    count_request(&backlog->status, attempt->outcome, request->body.count, samples);
    if (attempt->outcome != PUSH_DELIVERED && attempt->outcome != PUSH_REJECTED)
        return false;
    cursor_move(&backlog->cursor, attempt->position,
                (struct position){attempt->id, attempt->service->key, attempt->parts});
    tell_answer(attempt, samples);
    backlog->retries = (struct backoff){0};
    return true;
}

/* Goes on from `position`, which it moves. */
static bool push_service(struct attempt *attempt, const struct service *service,
                         struct position *position)
{
    if (position->interval != attempt->id || position->service != service->key)
        cursor_move(&attempt->backlog->cursor, position,
                    (struct position){attempt->id, service->key, 0});
    attempt->service = service;
    attempt->position = position;
    attempt->parts = 0;
    return series_cut(attempt->set, service, push_part, attempt);
}

static void back_off(const struct attempt *attempt, struct backoff *backoff)
{
    backoff_fail(backoff, LONGEST_PAUSE_S, attempt->pause_s);
    if (attempt->backlog->is_last_round)
        backoff->due_ns = BACKLOG_IDLE;
}

static bool should_complain(struct backlog *backlog, bool is_news)
{
    if (!is_news && monotonic_ns() - backlog->complained_ns < COMPLAIN_EVERY_NS)
        return false;
    backlog->complained_ns = monotonic_ns() ?: 1;
    return true;
}

static void stall_head(const struct attempt *attempt)
{
    struct backlog *backlog = attempt->backlog;
    if (should_complain(backlog, !backoff_is_failing(&backlog->head)))
        message("cannot push to %s: %s. The intervals wait in %s", backlog->destination->url,
                attempt->why.message, backlog->pending.folder);
    back_off(attempt, &backlog->head);
}

static void fail_lagging(const struct attempt *attempt, size_t index)
{
    struct backlog *backlog = attempt->backlog;
    struct lagging_service *lagging = &backlog->lagging[index];
    if (should_complain(backlog, !lagging->name))
        message("cannot push service %s to %s: %s. Its intervals wait in %s",
                attempt->service->name, backlog->destination->url, attempt->why.message,
                backlog->pending.folder);
    lagging->name = lagging->name ?: xstrdup(attempt->service->name);
    back_off(attempt, &lagging->backoff);
}

/* False if the head has to wait for the service that has just failed. */
static bool leave_behind(const struct attempt *attempt)
{
    struct cursor *cursor = &attempt->backlog->cursor;
    struct position *own = cursor_find(cursor, 0);
    if (!own || attempt->outcome == PUSH_UNREACHABLE)
        return false;
    cursor_move(cursor, own, cursor->head);
    fail_lagging(attempt, (size_t)(own - cursor->lagging));
    return true;
}

static void advance_head(struct attempt *attempt)
{
    struct backlog *backlog = attempt->backlog;
    struct cursor *cursor = &backlog->cursor;
    vec_for_each (service, &attempt->set->services) {
        if (cursor_has_passed(cursor, attempt->id, service->key) ||
            cursor_find(cursor, service->key))
            continue;
        if (!push_service(attempt, service, &cursor->head) && !leave_behind(attempt)) {
            stall_head(attempt);
            return;
        }
    }
    backlog->head = (struct backoff){0};
    cursor_move(cursor, &cursor->head, (struct position){.interval = attempt->id + 1});
}

static void advance_lagging(struct attempt *attempt, size_t index)
{
    struct backlog *backlog = attempt->backlog;
    struct position *position = &backlog->cursor.lagging[index];
    vec_for_each (service, &attempt->set->services) {
        if (service->key != position->service)
            continue;
        if (!push_service(attempt, service, position)) {
            fail_lagging(attempt, index);
            backoff_fail(&backlog->retries, LONGEST_SHARED_PAUSE_S, attempt->pause_s);
            return;
        }
        backlog->lagging[index].backoff = (struct backoff){0};
    }
    cursor_move(&backlog->cursor, position,
                (struct position){attempt->id + 1, position->service, 0});
}

static bool is_ready(const struct backlog *backlog, size_t index)
{
    return next_of_lagging(backlog, index) && due_of_lagging(backlog, index) <= monotonic_ns();
}

/*
 * Failing services take turns, the longest due first. Of those that are catching up, the one
 * furthest behind goes first, so that they come to share each reading of a file.
 */
static bool goes_before(const struct backlog *backlog, size_t a, size_t b)
{
    const struct backoff *of_a = &backlog->lagging[a].backoff, *of_b = &backlog->lagging[b].backoff;
    if (backoff_is_failing(of_a) != backoff_is_failing(of_b))
        return backoff_is_failing(of_a);
    return of_a->due_ns != of_b->due_ns ? of_a->due_ns < of_b->due_ns
                                        : next_of_lagging(backlog, a) < next_of_lagging(backlog, b);
}

/* MAX_LAGGING if none is ready. With an `id`, only those at that interval count. */
static size_t choose_lagging(const struct backlog *backlog, uint64_t id)
{
    size_t chosen = MAX_LAGGING;
    for (size_t i = 0; i < MAX_LAGGING; i++)
        if (is_ready(backlog, i) && (!id || next_of_lagging(backlog, i) == id) &&
            (chosen == MAX_LAGGING || goes_before(backlog, i, chosen)))
            chosen = i;
    return chosen;
}

/* For the head, or else for the lagging service of that index and any other that is ready. */
static void push_interval(struct backlog *backlog, uint64_t id, size_t index)
{
    CLEANUP(profile_deinit) struct profile profile;
    CLEANUP(series_set_deinit) struct series_set set = {0};
    struct attempt attempt = {.backlog = backlog, .id = id, .set = &set};
    profile_init(&profile);
    enum load_outcome loaded = pending_load(&backlog->pending, id, &profile, &attempt.why);
    if (loaded == LOAD_DONE)
        series_set_init(&set, &profile, backlog->destination, &backlog->told_labels);
    if (loaded == LOAD_LATER && index == MAX_LAGGING)
        stall_head(&attempt);
    else if (loaded == LOAD_LATER)
        back_off(&attempt, &backlog->lagging[index].backoff);
    else if (index == MAX_LAGGING)
        advance_head(&attempt);
    else
        for (; index < MAX_LAGGING; index = choose_lagging(backlog, id))
            advance_lagging(&attempt, index);
}

/* The head goes first, so that no service's backlog delays another's fresh samples. */
void backlog_step(struct backlog *backlog)
{
    size_t index = choose_lagging(backlog, 0);
    if (next_of_head(backlog) && backlog->head.due_ns <= monotonic_ns())
        push_interval(backlog, next_of_head(backlog), MAX_LAGGING);
    else if (index < MAX_LAGGING)
        push_interval(backlog, next_of_lagging(backlog, index), index);
    update_lagging(backlog);
}

void backlog_finish(struct backlog *backlog)
{
    backlog->is_last_round = true;
    backlog->head.due_ns = 0;
    for (size_t i = 0; i < MAX_LAGGING; i++)
        backlog->lagging[i].backoff.due_ns = 0;
    while (backlog_due_ns(backlog) != BACKLOG_IDLE)
        backlog_step(backlog);
    if (backlog->status.intervals_waiting)
        message("some intervals are left for the next agent to push: %s in %s",
                format_count(backlog->status.intervals_waiting).text, backlog->pending.folder);
}
