/* Samples that are under way, or wait for symbols, when the loader forgets its stacks. */
#include <fcntl.h>
#include <sys/stat.h>

#include "random.h"
#include "replayed.h"

#define CPUS 8
#define FIRST "Object#first"
#define KERNEL_ADDRESS 0xffffffff81000010

static const struct profile *const profile = &replayed.profile;

TestSuite(replay_generations, .fini = replayed_destroy);

struct cpus {
    uint64_t seed;
    bool is_busy[CPUS];
    struct unsent_sample samples[CPUS];
    uint64_t begun[2]; /* by the parity of the generation */
};

/* A CPU ends the sample that it is taking, or begins one. */
static void advance(struct cpus *cpus, size_t cpu)
{
    if (cpus->is_busy[cpu]) {
        end_sample(&cpus->samples[cpu]);
    } else {
        replay_pass(replayed.replay, NS_PER_US);
        cpus->samples[cpu] = begin_sample(replayed.pid);
        cpus->begun[cpus->samples[cpu].sample.header.generation % 2]++;
    }
    cpus->is_busy[cpu] = !cpus->is_busy[cpu];
}

static void advance_at_random(struct cpus *cpus)
{
    for (int i = 0; i < 3 * CPUS; i++)
        advance(cpus, (size_t)(random_uniform(&cpus->seed) * CPUS));
}

/* As the kernel's does, this returns only when no sample of the earlier generation is under way. */
static void race_new_generation(void *context)
{
    struct cpus *cpus = context;
    advance_at_random(cpus);
    for (size_t cpu = 0; cpu < CPUS; cpu++)
        if (cpus->is_busy[cpu])
            advance(cpus, cpu);
}

Test(replay_generations, samples_out_of_order_from_eight_cpus_go_to_their_own_profile)
{
    replayed_attach((struct recorder_options){0});
    struct cpus cpus = {.seed = 12};
    replay_on_new_generation(replayed.replay, race_new_generation, &cpus);
    for (size_t round = 0; round < 100; round++) {
        advance_at_random(&cpus);
        if (round % 3)
            run_loader(0);
        CLEANUP(profile_deinit) struct profile finished;
        recorder_next_profile(replayed.recorder, &finished);

        assert_adds_up(&finished);
        cr_assert_gt(finished.counters.taken, 0);
        cr_assert_eq(samples_in(&finished, 0, FIRST), cpus.begun[round % 2], "in round %zu", round);
        cr_assert_eq(finished.counters.samples, cpus.begun[round % 2]);
        cpus.begun[round % 2] = 0;
    }
    finish_recording();
    cr_assert_eq(samples_in(profile, 0, FIRST), cpus.begun[0]);
}

static void fork_behind_a_new_sample(__attribute__((unused)) void *context)
{
    take_samples(replayed.pid, 1);
    ruby_forks(replayed.pid, MADE_UP_PID);
    take_samples(MADE_UP_PID, 1);
    ruby_exits(MADE_UP_PID);
}

Test(replay_generations, forks_keep_their_place_among_the_newer_samples)
{
    replayed_attach((struct recorder_options){0});
    replay_on_new_generation(replayed.replay, fork_behind_a_new_sample, NULL);
    recorder_release_tables(replayed.recorder);
    profile_restart_tables(&replayed.profile);
    finish_recording();

    cr_assert_eq(samples_in(profile, replayed.pid, FIRST), 1);
    cr_assert_eq(samples_in(profile, MADE_UP_PID, FIRST), 1);
}

Test(replay_generations, losses_are_counted_in_their_own_profile)
{
    replayed_attach((struct recorder_options){0});
    take_samples(replayed.pid, 2);
    replay_set_ring_full(replayed.replay, true);
    take_samples(replayed.pid, 3);
    CLEANUP(profile_deinit) struct profile finished;
    recorder_next_profile(replayed.recorder, &finished);
    take_samples(replayed.pid, 4);
    finish_recording();

    assert_adds_up(&finished);
    cr_assert(finished.counters.taken == 5 && finished.counters.lost == 3);
    cr_assert(profile->counters.taken == 4 && profile->counters.lost == 4);
}

Test(replay_generations, a_sample_that_vanished_would_show_in_taken)
{
    replayed_attach((struct recorder_options){0});
    struct unsent_sample unsent = begin_sample(replayed.pid);
    unsent.sample.header.kind = RECORD_WAKE; /* counted by the sampler, and ignored by the loader */
    end_sample(&unsent);
    CLEANUP(profile_deinit) struct profile finished;
    recorder_next_profile(replayed.recorder, &finished);

    cr_assert_eq(finished.counters.taken, 1);
    cr_assert_eq(finished.counters.samples + finished.counters.lost, 0);
}

/* The kernel's symbols come through a pipe, so reading them takes as long as the test likes. */
static void attach_with_slow_symbols(bool wall)
{
    replayed_create((struct recorder_options){.native = true, .mode = wall ? MODE_WALL : MODE_CPU});
    AUTO_FREE char *path = xasprintf("%s/kallsyms", replayed.proc);
    struct error err;
    cr_assert_eq(mkfifo(path, 0600), 0);
    cr_assert(recorder_attach(replayed.recorder, replayed.pid, &err), "%s", err.message);
    run_loader(0);
}

static void send_symbols(void)
{
    AUTO_FREE char *path = xasprintf("%s/kallsyms", replayed.proc);
    AUTO_CLOSE int pipe = open(path, O_WRONLY | O_CLOEXEC);
    cr_assert_gt(dprintf(pipe, "ffffffff81000000 T do_the_work\nffffffff81000100 T other\n"), 0);
}

static void take_sample_in_kernel(pid_t pid)
{
    struct unsent_sample unsent = begin_sample(pid);
    unsent.sample.native.kernel[unsent.sample.native.kernel_count++] = KERNEL_ADDRESS;
    end_sample(&unsent);
}

Test(replay_generations, the_loop_goes_on_while_a_sample_waits_for_symbols, .timeout = 120)
{
    attach_with_slow_symbols(false);
    ruby_forks(replayed.pid, MADE_UP_PID);
    take_sample_in_kernel(MADE_UP_PID);
    ruby_exits(MADE_UP_PID);

    /* Both would have the loader drop what the sample refers to: its process, and all stacks. */
    struct unsent_sample unknown = begin_sample(replayed.pid);
    unknown.sample.ruby_stack++;
    end_sample(&unknown);
    run_loader(5 * NS_PER_S);
    take_samples(replayed.pid, 3);
    run_loader(0);
    recorder_update_totals(replayed.recorder);
    assert_adds_up(profile);
    cr_assert_eq(samples_in(profile, 0, FIRST), 3);

    send_symbols();
    finish_recording();
    cr_assert_eq(samples_in(profile, MADE_UP_PID, "do_the_work"), 1);
    cr_assert_eq(samples_in(profile, MADE_UP_PID, FIRST), 1);
}

Test(replay_generations, symbols_that_never_come_cost_only_native_frames, .timeout = 120)
{
    attach_with_slow_symbols(false);
    take_sample_in_kernel(replayed.pid);
    CLEANUP(profile_deinit) struct profile finished;
    recorder_next_profile(replayed.recorder, &finished);
    send_symbols();

    assert_adds_up(&finished);
    cr_assert_eq(samples_in(&finished, 0, FIRST), 1);
    cr_assert_eq(samples_in(&finished, 0, "[native frames missing]"), 1);
    cr_assert_eq(reason_count(&finished, "native_symbols_late"), 1);
}

Test(replay_generations, a_gap_after_a_pending_sample_goes_to_no_earlier_one, .timeout = 120)
{
    attach_with_slow_symbols(true);
    replay_pass(replayed.replay, TICK_NS + TICK_NS / 2);
    run_loader(0);
    ruby_enters("second");
    replay_set_task(replayed.replay, replayed.pid, TASK_ON_CPU);
    for (int i = 0; i < 2; i++) {
        replay_pass(replayed.replay, i ? 6 * TICK_NS : TICK_NS);
        take_sample_in_kernel(replayed.pid);
    }
    run_loader(0);
    send_symbols();
    finish_recording();

    cr_assert_eq(samples_in(profile, 0, FIRST), 1);
    cr_assert_eq(samples_in(profile, 0, "Object#second"), 7);
    cr_assert_eq(samples_in(profile, 0, "do_the_work"), 2);
}
