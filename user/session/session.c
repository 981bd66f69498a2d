#include "session/session.h"

#include <malloc.h>

#include "base/clock.h"
#include "base/units.h"
#include "hash.h"
#include "session/losses.h"
#include "session/status_line.h"
#include "session/target.h"

#define NEVER UINT64_MAX

/* Past this, what has been told is forgotten, and may be told again. */
#define MAX_TOLD 10000

struct session {
    struct session_output output;
    struct target_state target;
    struct profile profile;
    struct recorder *recorder; /* NULL unless it is sampling */
    struct recorder_status status;

    uint64_t end_at;
    uint64_t flush_at;
    uint64_t rotate_at;

    size_t deferred_samples; /* that the output has been given but has not written */
    size_t offered_samples;  /* that the last flush left in the profile */
    struct counters earlier; /* of the profiles that were taken */
    struct map told;         /* hashes of messages */
};

struct session *session_create(const struct sampling *sampling, const struct session_output *output)
{
    struct session *session = xmalloc(sizeof(*session));
    *session = (struct session){.output = *output, .target = {.sampling = sampling}};
    profile_init(&session->profile);
    return session;
}

void session_destroy(struct session *session)
{
    if (!session)
        return;
    recorder_destroy(session->recorder);
    profile_deinit(&session->profile);
    losses_deinit(&session->earlier);
    map_deinit(&session->told);
    free(session);
}

static uint64_t key_of_message(const char *text)
{
    return hash_bytes(0, text, strlen(text)) | 1;
}

static void tell(void *context, const char *text)
{
    struct session *session = context;
    if (session->told.count >= MAX_TOLD)
        map_deinit(&session->told);
    map_put_number(&session->told, key_of_message(text), 1);
    if (session->output.tell)
        session->output.tell(session->output.context, text);
    else
        status_line_message(text);
}

static void tell_notes(struct session *session, const struct profile *profile)
{
    if (!session->output.tell_notes)
        return;
    vec_for_each (note, &profile->notes)
        if (!map_get_number(&session->told, key_of_message(*note)))
            tell(session, *note);
}

static uint64_t after(uint64_t ns)
{
    return ns ? monotonic_ns() + ns : NEVER;
}

/* Intervals end at whole multiples of their length, so that 14:00 is a boundary on every host. */
static uint64_t next_boundary(uint64_t every_ns)
{
    if (!every_ns)
        return NEVER;
    uint64_t left = every_ns - clock_ns(CLOCK_REALTIME) % every_ns;
    /* A clock that is being slewed may have woken us just before the last one. */
    return after(left + (left < every_ns / 100 ? every_ns : 0));
}

static bool start_recorder(struct session *session, struct error *err)
{
    struct recorder_options options = session->target.sampling->recorder;
    options.tell = tell;
    options.context = session;
    if (!target_prepare(&session->target, err))
        return false;
    session->recorder = recorder_create(&options, &session->profile, err);
    if (session->recorder)
        return target_follow(&session->target, session->recorder, err);
    target_abandon(&session->target);
    return false;
}

bool session_start(struct session *session, struct error *err)
{
    if (!start_recorder(session, err)) {
        target_advise(&session->target, err);
        return false;
    }
    session->status = recorder_status(session->recorder);
    session->end_at = after(session->target.sampling->duration_ns);
    session->flush_at = after(session->output.flush_ns);
    session->rotate_at = next_boundary(session->output.rotate_ns);
    return true;
}

bool session_await_exec(struct session *session, pid_t pid, struct error *err)
{
    return recorder_await_exec(session->recorder, pid, err);
}

bool session_set_allocation_detail(struct session *session, enum allocation_detail detail)
{
    return recorder_set_allocation_detail(session->recorder, detail);
}

void session_take_profile(struct session *session, struct profile *finished)
{
    recorder_next_profile(session->recorder, finished);
    session->deferred_samples = session->offered_samples = 0;
    losses_add(&session->earlier, &finished->counters);
    tell_notes(session, finished);
}

static bool rotate(struct session *session, struct error *err)
{
    struct profile finished;
    session_take_profile(session, &finished);
    bool rotated = session->output.rotate(session->output.context, &finished, err);
    profile_deinit(&finished);
    malloc_trim(0);
    return rotated;
}

static bool is_too_large(const struct session *session)
{
    size_t bytes = profile_table_bytes(&session->profile);
    return session->output.max_table_bytes &&
           bytes + session->deferred_samples * sizeof(struct sample) >
               session->output.max_table_bytes;
}

bool session_flush(struct session *session, struct error *err)
{
    struct profile *profile = &session->profile;
    bool must_empty = session->recorder && is_too_large(session);
    if (must_empty)
        recorder_release_tables(session->recorder);
    if (session->recorder)
        recorder_update_totals(session->recorder);
    tell_notes(session, profile);

    size_t new_samples = profile->samples.count - session->offered_samples;
    enum flush_result result = session->output.flush(session->output.context, profile, err);
    session->deferred_samples = result == FLUSH_DONE ? 0 : session->deferred_samples + new_samples;
    if (must_empty && result == FLUSH_DEFERRED)
        return rotate(session, err);
    if (must_empty && result == FLUSH_DONE)
        profile_restart_tables(profile);
    session->offered_samples = profile->samples.count;
    return result != FLUSH_FAILED;
}

static bool do_what_is_due(struct session *session, uint64_t now, struct error *err)
{
    if (now >= session->rotate_at) {
        bool rotated = rotate(session, err);
        session->rotate_at = next_boundary(session->output.rotate_ns);
        return rotated;
    }
    if (now < session->flush_at)
        return true;
    session->flush_at = after(session->output.flush_ns);
    return session_flush(session, err);
}

static uint64_t earlier_of(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Returns whether the session goes on. */
static bool step(struct session *session, uint64_t until_ns)
{
    uint64_t now = monotonic_ns();
    uint64_t wake_at = earlier_of(earlier_of(until_ns, session->end_at),
                                  earlier_of(session->flush_at, session->rotate_at));
    recorder_step(session->recorder, wake_at > now ? wake_at - now : 0,
                  &session->target.sleeping_mask);
    session->status = recorder_status(session->recorder);
    return !target_take_signals(&session->target) &&
           (session->target.sampling->command || !session->status.has_ended);
}

enum session_state session_run_until(struct session *session, uint64_t until_ns, struct error *err)
{
    for (;;) {
        bool goes_on = step(session, until_ns);
        uint64_t now = monotonic_ns();
        if (!goes_on || now >= session->end_at)
            return SESSION_OVER;
        if (!do_what_is_due(session, now, err))
            return SESSION_FAILED;
        if (now >= until_ns)
            return SESSION_RUNNING;
    }
}

/* rbpf ends with its COMMAND, as whoever waits for it expects, even if that leaves a daemon. */
static void note_survivors(struct session *session)
{
    /* A launcher may end before what it started has become Ruby. */
    const struct recorder_status *status = &session->status;
    size_t count = status->met_ruby ? status->rubies : status->processes;
    if (!session->target.sampling->command || session->target.command_runs || !count)
        return;
    AUTO_FREE char *text = xasprintf(
        "the command ended and left %s %s%s running, whose later work is not recorded. Keep a "
        "daemon in the foreground, or find it with 'rbpf ps' and use -p",
        format_count(count).text, status->met_ruby ? "Ruby " : "",
        count == 1 ? "process" : "processes");
    profile_note(&session->profile, "%s", text);
    tell(session, text);
}

void session_finish(struct session *session)
{
    recorder_finish(session->recorder);
    session->status = recorder_status(session->recorder);
    recorder_destroy(STEAL(session->recorder));
    note_survivors(session);
    tell_notes(session, &session->profile);
}

bool session_check_profiled(const struct session *session, struct error *err)
{
    return !session->status.refused_ruby || session->status.profiled_ruby ||
           fail(err, "no Ruby could be profiled");
}

int session_exit_status(struct session *session, bool succeeded)
{
    recorder_destroy(STEAL(session->recorder));
    return target_exit_status(&session->target, succeeded);
}

struct profile *session_profile(struct session *session)
{
    return &session->profile;
}

struct recorder_status session_status(const struct session *session)
{
    return session->status;
}

struct recorder_cost session_cost(const struct session *session)
{
    return recorder_cost(session->recorder);
}

const struct process_table *session_processes(const struct session *session)
{
    return session->recorder ? recorder_processes(session->recorder) : NULL;
}

pid_t session_command_pid(const struct session *session)
{
    return session->target.command_runs ? session->target.command.pid : 0;
}

uint64_t session_lost(const struct session *session)
{
    return session->earlier.lost + session->profile.counters.lost;
}

void session_tell_losses(struct session *session, bool shows_stacks)
{
    CLEANUP(losses_deinit) struct counters all = {0};
    losses_add(&all, &session->earlier);
    losses_add(&all, &session->profile.counters);
    AUTO_FREE char *text = losses_describe(&all, shows_stacks);
    if (text)
        tell(session, text);
}
