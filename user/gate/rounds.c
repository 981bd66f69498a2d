#include "gate/rounds.h"

#include <sched.h>

#include "session/status_line.h"

/* From our own CPU on, so that checks which share a large machine spread over it. */
static bool choose_cpus(struct rounds *rounds, struct error *err)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
        return fail_errno(err, "cannot tell which CPUs --together may use");
    size_t most = rounds->options->max_cpus ?: DEFAULT_MAX_CPUS, own = (size_t)sched_getcpu();
    rounds->cpu_count = 0;
    for (size_t i = 1; i <= CPU_SETSIZE && rounds->cpu_count < most; i++)
        if (CPU_ISSET((own + i) % CPU_SETSIZE, &allowed))
            rounds->cpus[rounds->cpu_count++] = (own + i) % CPU_SETSIZE;
    return true;
}

bool rounds_start(struct rounds *rounds, const struct round_options *options, uint64_t deadline_ns,
                  struct error *err)
{
    *rounds = (struct rounds){.options = options, .deadline_ns = deadline_ns, .cpu_count = 1};
    return (!options->together || choose_cpus(rounds, err)) &&
           runner_start(&rounds->runner, &options->sampling, options->commands, rounds->cpus,
                        options->together ? rounds->cpu_count : 0, err);
}

void rounds_deinit(struct rounds *rounds)
{
    runner_deinit(&rounds->runner);
}

void round_deinit(struct round *round)
{
    while (round->count)
        profile_deinit(&round->runs[--round->count].profile);
}

static enum run_result check_runs(struct rounds *rounds, const struct command_run *runs,
                                  size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!runner_check_run(&rounds->runner, &runs[i], err))
            return RUN_FAILED;
    return RUN_DONE;
}

/* The sides take turns to go first, so that a drift favours neither. */
static enum run_result run_in_turns(struct rounds *rounds, struct round *round, struct error *err)
{
    enum run_result result = RUN_DONE;
    for (size_t turn = 0; turn < SIDE_COUNT && result == RUN_DONE; turn++) {
        struct command_run *run = &round->runs[round->count];
        *run = (struct command_run){.side = (rounds->done + turn) % SIDE_COUNT};
        if (!rounds->options->commands[run->side])
            continue;
        result = runner_run(&rounds->runner, run, 1, rounds->deadline_ns, err);
        round->count += result == RUN_DONE;
        result = result == RUN_DONE ? check_runs(rounds, run, 1, err) : result;
    }
    return result;
}

/* A pair that is not timed is quicker on two CPUs. */
static size_t plan_together(const struct rounds *rounds, size_t pairs, bool is_timed,
                            struct command_run *runs)
{
    size_t count = 0;
    for (size_t turn = 0; turn < SIDE_COUNT; turn++) {
        for (size_t pair = 0; pair < pairs; pair++) {
            enum side side = (rounds->done + pair + turn) % SIDE_COUNT;
            size_t cpu = is_timed ? pair : side % rounds->cpu_count;
            runs[count++] = (struct command_run){side, pair * SIDE_COUNT + side, cpu, .status = 0};
        }
    }
    return count;
}

static const struct command_run *find_failure(const struct command_run *runs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (runs[i].status)
            return &runs[i];
    return NULL;
}

/* Runs it again with no other. If that is RUN_DONE, it sets the status. */
static enum run_result run_alone(struct rounds *rounds, struct command_run *run)
{
    struct error unused;
    enum run_result result = runner_run(&rounds->runner, run, 1, rounds->deadline_ns, &unused);
    if (result == RUN_DONE)
        profile_deinit(&run->profile);
    return result;
}

static enum run_result run_together(struct rounds *rounds, size_t pairs, struct round *round,
                                    struct error *err)
{
    size_t count = plan_together(rounds, pairs, rounds->done, round->runs);
    enum run_result result =
        runner_run(&rounds->runner, round->runs, count, rounds->deadline_ns, err);
    round->count = result == RUN_DONE ? count : 0;
    const struct command_run *failed = find_failure(round->runs, count);
    if (!failed || result == RUN_FAILED)
        return result == RUN_DONE ? check_runs(rounds, round->runs, count, err) : result;
    if (result == RUN_DONE && pairs > 1) {
        AUTO_FREE char *text = xasprintf(
            "the %s command failed with status %ld beside a copy of itself, so --together goes on "
            "with one pair at a time. --cpus 1 begins that way",
            side_name(failed->side), failed->status);
        status_line_message(text);
        round_deinit(round);
        rounds->cpu_count = 1;
        return run_together(rounds, 1, round, err);
    }
    runner_check_status(&rounds->runner, failed, err);
    struct command_run again = *failed;
    if (result != RUN_DONE || run_alone(rounds, &again) != RUN_DONE)
        fail_advise(err,
                    "If the commands share a port, a file or a database, leave out --together");
    else if (!again.status)
        fail_advise(err, "It works alone, so the two commands collide on a port, a file or a "
                         "database. Give each its own, as by $RBPF_SLOT, or leave out --together");
    return RUN_FAILED;
}

enum run_result rounds_run(struct rounds *rounds, size_t pairs, struct round *round,
                           struct error *err)
{
    round->count = 0;
    enum run_result result =
        rounds->options->together
            ? run_together(rounds, pairs < rounds->cpu_count ? pairs : rounds->cpu_count, round,
                           err)
            : run_in_turns(rounds, round, err);
    rounds->done++;
    return result;
}

enum run_result rounds_warm_up(struct rounds *rounds, struct error *err)
{
    CLEANUP(round_deinit) struct round round;
    return rounds_run(rounds, 1, &round, err);
}

/* So slow a run may fail where the others did not, which is then not the command's fault. */
bool rounds_run_in_detail(struct rounds *rounds, enum allocation_detail detail, struct round *round)
{
    struct error unused;
    size_t count = plan_together(rounds, 1, false, round->runs);
    size_t at_once = rounds->options->together ? count : 1;
    round->count = 0;
    if (!session_set_allocation_detail(rounds->runner.session, detail))
        return false;
    for (; round->count < count; round->count += at_once) {
        struct command_run *runs = &round->runs[round->count];
        if (runner_run(&rounds->runner, runs, at_once, rounds->deadline_ns, &unused) != RUN_DONE)
            return false;
    }
    return !find_failure(round->runs, count);
}
