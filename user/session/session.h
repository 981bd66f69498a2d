/*
 * One run of the recorder over a target. It knows when the run is over, and when and in which order
 * the profile is completed, handed to the output, and emptied so that memory stays bounded.
 *
 * The order of calls is create, start, run_until as often as need be, finish, a last flush,
 * exit_status and destroy. The last two may follow any other. A program has one session.
 */
#pragma once

#include "session/sampling.h"

enum flush_result {
    FLUSH_DONE,
    FLUSH_DEFERRED, /* the output holds on to what it could not write; it must have rotate() */
    FLUSH_FAILED,
};

/* What is done with the profile. Any member may be zero. */
struct session_output {
    /*
     * Gets the profile with its totals up to date, and removes the samples that it is done with.
     * Past `max_table_bytes` the tables then restart, and the other samples go with them. After
     * FLUSH_DEFERRED the profile is rotated early instead, so that the output can count its loss.
     */
    enum flush_result (*flush)(void *context, struct profile *profile, struct error *err);
    uint64_t flush_ns; /* how often; with zero, only in session_flush() */
    size_t max_table_bytes;

    /* Gets a complete profile, at whole multiples of `rotate_ns` of the time of day. */
    bool (*rotate)(void *context, struct profile *finished, struct error *err);
    uint64_t rotate_ns;

    /* Hears what the user should know at once. By default it is printed. */
    void (*tell)(void *context, const char *text);
    bool tell_notes; /* also each note of the profile, once */

    void *context;
};

enum session_state {
    SESSION_RUNNING,
    SESSION_OVER,   /* by the target's end, the duration or a signal */
    SESSION_FAILED, /* the output did */
};

/* It starts nothing yet. `sampling` is complete, and outlives the session. */
struct session *session_create(const struct sampling *sampling,
                               const struct session_output *output);

/* Accepts NULL. A COMMAND that still runs is left running. */
void session_destroy(struct session *session);

/* Attaches, or starts the COMMAND. */
bool session_start(struct session *session, struct error *err);

/* Follows one more child of ours from its next exec on. The caller ends and reaps it. */
bool session_await_exec(struct session *session, pid_t pid, struct error *err);

/* Only if it records allocations. False if they have no stacks. */
bool session_set_allocation_detail(struct session *session, enum allocation_detail detail);

/* Records until the monotonic clock reads `until_ns`, which may be UINT64_MAX. */
enum session_state session_run_until(struct session *session, uint64_t until_ns, struct error *err);

/* Flushes now. */
bool session_flush(struct session *session, struct error *err);

/* Completes the profile, moves it to `finished` for the caller to free, and begins another. */
void session_take_profile(struct session *session, struct profile *finished);

/* Stops sampling and completes the profile. A COMMAND runs on. */
void session_finish(struct session *session);

/* Fails if there were Rubies, and none could be profiled. */
bool session_check_profiled(const struct session *session, struct error *err);

/* Waits for the COMMAND, if there is one, and gives the status with which rbpf should exit. */
int session_exit_status(struct session *session, bool succeeded);

/* The caller may add facts and notes. Its ids last until the next call that may flush. */
struct profile *session_profile(struct session *session);

/* As it was after the start, or the latest step. */
struct recorder_status session_status(const struct session *session);

/* Only while it is sampling. */
struct recorder_cost session_cost(const struct session *session);

/* Those that are followed, to read from; or NULL unless it is sampling. */
const struct process_table *session_processes(const struct session *session);

/* Zero if there is no COMMAND, or it has ended. */
pid_t session_command_pid(const struct session *session);

/* How many samples have been lost, in this profile and those taken before it. */
uint64_t session_lost(const struct session *session);

/*
 * For a command that shows no counters: tells of the samples that were lost in all of the session,
 * and with `shows_stacks` of those that were truncated or unresolved, if there are any.
 */
void session_tell_losses(struct session *session, bool shows_stacks);
