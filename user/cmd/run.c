#include "cmd/run.h"

#include <errno.h>

#include "base/clock.h"
#include "session/status_line.h"

/* As shells and env(1) report a command that could not be run. */
#define STATUS_NOT_EXECUTABLE 126
#define STATUS_NOT_FOUND 127

static volatile sig_atomic_t child_changed;
static volatile sig_atomic_t stop_signal;
static volatile sig_atomic_t stop_came_from_terminal;

static void on_signal(int number, siginfo_t *info, __attribute__((unused)) void *context)
{
    if (number == SIGCHLD) {
        child_changed = true;
    } else {
        stop_signal = number;
        stop_came_from_terminal = info->si_code == SI_KERNEL;
    }
}

/* They stay blocked except while we sleep, so none comes between a check and a sleep. */
static void catch_signals(struct run *run)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD};
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_NOCLDSTOP};
    sigset_t caught;
    sigemptyset(&caught);
    sigprocmask(SIG_BLOCK, NULL, &run->waking_mask);
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
        struct sigaction before;
        sigaction(numbers[i], NULL, &before);
        if (numbers[i] == SIGHUP && before.sa_handler == SIG_IGN) /* nohup */
            continue;
        sigaction(numbers[i], &action, NULL);
        sigaddset(&caught, numbers[i]);
        sigdelset(&run->waking_mask, numbers[i]);
    }
    sigprocmask(SIG_BLOCK, &caught, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static void tell(__attribute__((unused)) void *context, const char *text)
{
    status_line_message(text);
}

static bool create_recorder(struct run *run, struct error *err)
{
    struct recorder_options options = run->sampling->recorder;
    options.tell = options.tell ? options.tell : tell;
    catch_signals(run);
    run->recorder = recorder_create(&options, &run->profile, err);
    return run->recorder;
}

static bool start_command(struct run *run, struct error *err)
{
    if (!spawn_prepare(&run->child, run->sampling->command, err))
        return false;
    if (!create_recorder(run, err) || !recorder_await_exec(run->recorder, run->child.pid, err)) {
        spawn_abandon(&run->child);
        return false;
    }
    run->child_runs = spawn_release(&run->child, err);
    if (!run->child_runs)
        run->child_status = err->code == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
    return run->child_runs;
}

static bool attach(struct run *run, struct error *err)
{
    if (!sampling_pids_exist(run->sampling, err) || !create_recorder(run, err))
        return false;
    if (run->sampling->recorder.whole_host)
        return recorder_watch_host(run->recorder, run->sampling->cgroup, err);
    vec_for_each (pid, &run->sampling->pids)
        if (!recorder_attach(run->recorder, *pid, err))
            return false;
    return true;
}

void run_init(struct run *run, const struct sampling *sampling)
{
    *run = (struct run){.sampling = sampling};
    profile_init(&run->profile);
}

bool run_start(struct run *run, uint64_t duration_ns, struct error *err)
{
    if (!(run->sampling->command ? start_command(run, err) : attach(run, err)))
        return false;
    run->deadline_ns = duration_ns ? monotonic_ns() + duration_ns : UINT64_MAX;
    return true;
}

/*
 * Returns whether recording should end. A command gets the signal too, which a terminal has seen to
 * already. Ctrl-C is the command's to act on: irb, for one, carries on.
 */
static bool take_signals(struct run *run)
{
    int number = stop_signal;
    stop_signal = 0;
    if (!run->sampling->command)
        return number;
    if (number && run->child_runs && !(stop_came_from_terminal && number == SIGINT))
        kill(run->child.pid, number);
    if (child_changed && run->child_runs)
        run->child_runs = !spawn_reap(&run->child, false, &run->child_status);
    child_changed = false;
    return !run->child_runs || (number && number != SIGINT);
}

bool run_until(struct run *run, uint64_t until_ns)
{
    uint64_t end = until_ns < run->deadline_ns ? until_ns : run->deadline_ns;
    uint64_t now = monotonic_ns();
    do {
        recorder_step(run->recorder, end > now ? end - now : 0, &run->waking_mask);
        run->status = recorder_status(run->recorder);
        if (take_signals(run) || (!run->sampling->command && run->status.has_ended))
            return false;
        now = monotonic_ns();
    } while (now < end);
    return now < run->deadline_ns;
}

void run_finish(struct run *run)
{
    recorder_finish(run->recorder);
    run->status = recorder_status(run->recorder);
    recorder_destroy(STEAL(run->recorder));
}

int run_exit_status(struct run *run, bool succeeded)
{
    recorder_destroy(STEAL(run->recorder));
    if (!run->sampling->command)
        return succeeded ? STATUS_OK : STATUS_FAILED;
    bool could_not_run = !run->deadline_ns && run->child_status;
    while (run->child_runs) {
        sigsuspend(&run->waking_mask);
        take_signals(run);
    }
    return succeeded || could_not_run ? run->child_status : STATUS_RBPF_FAILED;
}

void run_deinit(struct run *run)
{
    recorder_destroy(STEAL(run->recorder));
    if (run->sampling)
        profile_deinit(&run->profile);
}
