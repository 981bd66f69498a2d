#include "gate/runner.h"

#include "base/clock.h"
#include "gate/run_profile.h"
#include "proc/priority.h"

#define POLL_NS (10 * NS_PER_MS)

static bool create_session(struct runner *runner, bool has_slots, struct error *err)
{
    struct recorder_options *recorder = &runner->sampling.recorder;
    recorder->gauge = !recorder->polls && !has_slots;
    recorder->with_allocations = recorder->with_queries = !recorder->polls;
    recorder->accounts = &runner->accounts;
    runner->accounts.has_filter = recorder->labels.when;
    runner->sampling.command_is_helper = true;
    if (!sampling_complete(&runner->sampling, runner->argv, err))
        return false;
    runner->session = session_create(&runner->sampling, &(struct session_output){0});
    return true;
}

static bool start_session(void *runner, struct error *err)
{
    return session_start(((struct runner *)runner)->session, err);
}

static bool fork_last_slot(void *context, struct error *err)
{
    struct runner *runner = context;
    struct slot *slot = &runner->slots.items[runner->slots.count - 1];
    if (!spawn_prepare_in_session(&slot->spawn, runner->argv, err))
        return false;
    slot->shell.pid = slot->spawn.pid;
    return true;
}

/* The others are forked first, as a session changes the signal mask and the priority. */
bool runner_start(struct runner *runner, const struct sampling *sampling,
                  const char *const commands[SIDE_COUNT], const size_t *cpus, size_t cpu_count,
                  struct error *err)
{
    *runner = (struct runner){.sampling = *sampling,
                              .commands = {commands[BASE], commands[HEAD]},
                              .shell = {.channel = -1, .log = -1},
                              .cpus = cpus};
    shell_arguments(runner->argv, commands);
    if (!create_session(runner, cpu_count, err))
        return false;
    for (size_t cpu = 0; cpu < cpu_count; cpu++) {
        vec_push(&runner->fillers, (struct filler){0});
        if (!filler_start(&runner->fillers.items[cpu], cpus[cpu], err))
            return fail_within(err, "--together");
    }
    for (size_t slot = 0; slot < cpu_count * SIDE_COUNT; slot++) {
        vec_push(&runner->slots, (struct slot){0});
        if (!shell_open(&runner->slots.items[slot].shell, fork_last_slot, runner, err))
            return false;
    }
    if (!shell_open(&runner->shell, start_session, runner, err))
        return false;
    runner->shell.pid = session_command_pid(runner->session);
    vec_for_each (slot, &runner->slots) {
        if (!session_await_exec(runner->session, slot->shell.pid, err))
            return false;
        slot->has_begun = spawn_release(&slot->spawn, err);
        if (!slot->has_begun) {
            slot->shell.pid = 0;
            return false;
        }
    }
    return true;
}

static struct shell *shell_of(struct runner *runner, const struct command_run *run)
{
    return runner->slots.count ? &runner->slots.items[run->slot].shell : &runner->shell;
}

static bool start_runs(struct runner *runner, struct command_run *runs, size_t count,
                       struct error *err)
{
    for (struct command_run *run = runs; runner->slots.count && run < runs + count; run++)
        if (!keep_on_cpu(shell_of(runner, run)->pid, runner->cpus[run->cpu], err))
            return false;
    for (struct command_run *run = runs; run < runs + count; run++)
        if (!shell_request(shell_of(runner, run), run->side, run->slot, err))
            return false;
    return true;
}

/*
 * Until a run has used as much CPU time as the one that has ended, it only makes up for the time
 * that the other had alone, as while it waited.
 */
static bool is_past_its_partner(struct runner *runner, const struct command_run *run,
                                const struct command_run *runs, size_t count)
{
    for (const struct command_run *other = runs; other < runs + count; other++) {
        const struct shell *shell = shell_of(runner, other);
        if (other != run && other->cpu == run->cpu && !shell->is_busy)
            return accounts_sum(&runner->accounts, shell_of(runner, run)->pid).ticks >=
                   accounts_sum(&runner->accounts, shell->pid).ticks;
    }
    return false;
}

static bool any_is_busy(struct runner *runner, struct command_run *runs, size_t count)
{
    bool is_busy = false;
    for (struct command_run *run = runs; run < runs + count; run++) {
        struct shell *shell = shell_of(runner, run);
        if (!shell->is_busy)
            continue;
        bool goes_on = !shell_poll(shell, &run->status);
        if (runner->fillers.count)
            filler_switch(&runner->fillers.items[run->cpu],
                          goes_on && is_past_its_partner(runner, run, runs, count));
        is_busy |= goes_on;
    }
    return is_busy;
}

static enum run_result await_runs(struct runner *runner, struct command_run *runs, size_t count,
                                  uint64_t deadline_ns, struct error *err)
{
    do {
        if (monotonic_ns() >= deadline_ns)
            return RUN_OUT_OF_TIME;
        if (session_run_until(runner->session, monotonic_ns() + POLL_NS, err) != SESSION_RUNNING) {
            fail(err, "interrupted, with no verdict");
            return RUN_FAILED;
        }
    } while (any_is_busy(runner, runs, count));
    return RUN_DONE;
}

enum run_result runner_run(struct runner *runner, struct command_run *runs, size_t count,
                           uint64_t deadline_ns, struct error *err)
{
    /* What a lingering process did between the runs belongs to none. */
    struct profile whole;
    session_take_profile(runner->session, &whole);
    profile_deinit(&whole);
    accounts_restart(&runner->accounts, session_processes(runner->session));
    enum run_result result = start_runs(runner, runs, count, err)
                                 ? await_runs(runner, runs, count, deadline_ns, err)
                                 : RUN_FAILED;
    if (result != RUN_DONE)
        return result;
    session_take_profile(runner->session, &whole);
    for (struct command_run *run = runs; run < runs + count; run++) {
        pid_t root = shell_of(runner, run)->pid;
        if (runner->slots.count)
            run_profile_extract(&run->profile, &whole, &runner->accounts, root);
        else
            run->profile = whole;
        run->profile.start_unix_ns += run->slot; /* files that begin at once count as copies */
        accounts_correct(&runner->accounts, root, &run->profile);
        profile_set_fact(&run->profile, "command", runner->commands[run->side]);
    }
    if (runner->slots.count)
        profile_deinit(&whole);
    return RUN_DONE;
}

bool runner_check_status(struct runner *runner, const struct command_run *run, struct error *err)
{
    if (!run->status)
        return true;
    shell_show_log(shell_of(runner, run));
    return fail(err, "the %s command failed with status %ld: %s", side_name(run->side), run->status,
                runner->commands[run->side]);
}

bool runner_check_run(struct runner *runner, const struct command_run *run, struct error *err)
{
    if (!runner_check_status(runner, run, err))
        return false;
    if (session_status(runner->session).refused_ruby)
        return fail(err, "a Ruby that %s%s command ran cannot be profiled",
                    runner->slots.count ? "a" : "the ",
                    runner->slots.count ? "" : side_name(run->side));
    return run->profile.counters.samples ||
           fail(err,
                "the %s command gave no samples: %s. It must run Ruby for some time, and reach "
                "the part that --when names, if any",
                side_name(run->side), runner->commands[run->side]);
}

/* Until it has begun, a slot has copies of the descriptors of those before it. */
static void close_slots(struct runner *runner)
{
    while (runner->slots.count) {
        struct slot *slot = &runner->slots.items[--runner->slots.count];
        int status;
        shell_close(&slot->shell);
        if (slot->has_begun)
            spawn_reap(&slot->spawn, true, &status);
        else if (slot->shell.pid)
            spawn_abandon(&slot->spawn);
    }
    vec_deinit(&runner->slots);
}

void runner_deinit(struct runner *runner)
{
    if (!runner->session)
        return;
    vec_for_each (filler, &runner->fillers)
        filler_end(filler);
    vec_deinit(&runner->fillers);
    close_slots(runner);
    runner->shell.pid = session_command_pid(runner->session);
    shell_close(&runner->shell);
    session_exit_status(runner->session, true);
    session_destroy(runner->session);
    accounts_deinit(&runner->accounts);
    *runner = (struct runner){0};
}
