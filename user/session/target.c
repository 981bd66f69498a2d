#include "session/target.h"

#include <errno.h>
#include <string.h>

#include "session/signals.h"

/* As shells and env(1) report their own failure, and a command that could not be run. */
#define STATUS_RBPF_FAILED 125
#define STATUS_NOT_EXECUTABLE 126
#define STATUS_NOT_FOUND 127

bool target_prepare(struct target_state *target, struct error *err)
{
    const struct sampling *sampling = target->sampling;
    if (sampling->command ? !spawn_prepare(&target->command, sampling->command, err)
                          : !sampling_pids_exist(sampling, err))
        return false;
    signals_catch(&target->sleeping_mask);
    return true;
}

void target_abandon(struct target_state *target)
{
    if (target->sampling->command)
        spawn_abandon(&target->command);
}

static bool run_command(struct target_state *target, struct recorder *recorder, struct error *err)
{
    if (!recorder_await_exec(recorder, target->command.pid, err)) {
        target_abandon(target);
        return false;
    }
    target->command_runs = spawn_release(&target->command, err);
    target->could_not_run = !target->command_runs;
    if (target->could_not_run)
        target->command_status = err->code == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
    return target->command_runs;
}

bool target_follow(struct target_state *target, struct recorder *recorder, struct error *err)
{
    const struct sampling *sampling = target->sampling;
    if (sampling->command)
        return run_command(target, recorder, err);
    if (sampling->recorder.whole_host)
        return recorder_watch_host(recorder, sampling->cgroup, err);
    vec_for_each (pid, &sampling->pids)
        if (!recorder_attach(recorder, *pid, err))
            return false;
    return true;
}

void target_advise(const struct target_state *target, struct error *err)
{
    const char *program = target->sampling->command ? target->sampling->command[0] : "";
    if (*program && !program[strspn(program, "0123456789,")])
        fail_advise(err, "To profile a running process, use -p %s", program);
}

/* Whoever started `rbpf record -- server` has only our pid to send the server's signals to. */
static bool is_meant_for_command(const struct target_state *target, const struct caught_signal *got)
{
    if (signal_asks_to_end(got->number))
        return true;
    /* The kernel sends SIGXCPU for our own use of the CPU. */
    return !target->sampling->command_is_helper && !(got->number == SIGXCPU && got->from_kernel);
}

/* A terminal's keys signal the whole process group, as a command may that signals us. */
static bool has_reached_command(const struct target_state *target, const struct caught_signal *got)
{
    if (got->from_kernel)
        return got->number == SIGINT || got->number == SIGQUIT;
    return got->sender == target->command.pid && !signal_asks_to_end(got->number);
}

/* Returns whether it ends recording. Ctrl-C is the command's to act on: irb, for one, goes on. */
static bool take_signal(struct target_state *target, const struct caught_signal *got)
{
    if (got->number == SIGCHLD) {
        if (target->command_runs)
            target->command_runs = !spawn_reap(&target->command, false, &target->command_status);
        return false;
    }
    if (!target->sampling->command || !is_meant_for_command(target, got))
        return true;
    if (target->command_runs && !has_reached_command(target, got))
        spawn_signal(&target->command, got->number);
    return got->number == SIGTERM || got->number == SIGHUP;
}

bool target_take_signals(struct target_state *target)
{
    bool ends = false;
    for (struct caught_signal got; signals_take(&got);)
        ends |= take_signal(target, &got);
    return ends || (target->sampling->command && !target->command_runs);
}

int target_exit_status(struct target_state *target, bool succeeded)
{
    if (!target->sampling->command)
        return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
    while (target->command_runs) {
        sigsuspend(&target->sleeping_mask);
        target_take_signals(target);
    }
    return succeeded || target->could_not_run ? target->command_status : STATUS_RBPF_FAILED;
}
