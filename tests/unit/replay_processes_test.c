/* Forks, execs and exits, and what becomes of them when records are lost or the loader stalls. */
#include <sys/resource.h>

#include "process/usage.h"
#include "replayed.h"

#define CHILD MADE_UP_PID
#define FIRST "Object#first"
#define SECOND "Object#second"

static const struct profile *const profile = &replayed.profile;

static void attach(void)
{
    replayed_attach((struct recorder_options){0});
}

TestSuite(replay_processes, .init = attach, .fini = replayed_destroy);

static struct recorder_status status(void)
{
    return recorder_status(replayed.recorder);
}

Test(replay_processes, samples_keep_their_stacks_times_and_weights)
{
    take_samples(replayed.pid, 3);
    run_loader(0);
    ruby_enters("second");
    take_samples(replayed.pid, 2);
    finish_recording();

    cr_assert_eq(samples_in(profile, replayed.pid, FIRST), 3);
    cr_assert_eq(samples_in(profile, replayed.pid, SECOND), 2);
    cr_assert_eq(profile->duration_ns, 5 * TICK_NS);
    cr_assert_eq(profile->samples.count, 5);
    for (size_t i = 0; i < 5; i++) {
        cr_assert_eq(profile->samples.items[i].start_ns, i * TICK_NS);
        cr_assert_eq(profile->samples.items[i].weight, TICK_NS);
    }
    cr_assert_eq(profile->counters.unresolved + profile->notes.count, 0);
    cr_assert(strstr(replayed.told, "profiling Ruby"), "%s", replayed.told);
}

Test(replay_processes, a_fork_that_has_gone_is_named_from_its_parent)
{
    ruby_forks(replayed.pid, CHILD);
    take_samples(CHILD, 4);
    ruby_exits(CHILD);
    finish_recording();

    cr_assert_eq(samples_in(profile, CHILD, FIRST), 4);
    cr_assert_eq(profile->counters.unresolved, 0);
    cr_assert_str_eq(profile->processes.items[2].title, profile->processes.items[1].title);
}

Test(replay_processes, a_pid_that_is_used_again_is_another_process)
{
    for (unsigned round = 1; round <= 2; round++) {
        ruby_forks(replayed.pid, CHILD);
        take_samples(CHILD, round);
        ruby_exits(CHILD);
    }
    finish_recording();

    cr_assert_eq(samples_in(profile, CHILD, FIRST), 3);
    cr_assert_eq(profile->processes.count, 4);
    cr_assert_neq(profile->processes.items[2].identity, profile->processes.items[3].identity);
}

Test(replay_processes, the_recording_lasts_until_the_last_fork_ends)
{
    ruby_forks(replayed.pid, CHILD);
    ruby_exits(replayed.pid);
    run_loader(0);
    cr_assert(!status().has_ended && status().rubies == 1);
    ruby_exits(CHILD);
    run_loader(0);
    cr_assert(status().has_ended && status().processes == 0);
}

Test(replay_processes, an_exec_begins_a_process_whose_first_samples_are_marked)
{
    take_samples(replayed.pid, 1);
    run_loader(0);
    replay_exec(replayed.replay, replayed.pid);
    take_samples(replayed.pid, 2);
    run_loader(0);
    cr_assert(!status().has_ended && status().rubies == 1);
    take_samples(replayed.pid, 3);
    finish_recording();

    cr_assert_eq(samples_in(profile, 0, FIRST), 4);
    cr_assert_eq(samples_in(profile, 0, "[attaching]"), 2);
    cr_assert_eq(reason_count(profile, "attaching"), 2);
    cr_assert_eq(profile->processes.count, 3);
}

Test(replay_processes, a_program_that_is_not_ruby_leaves_no_trace)
{
    replay_fork(replayed.replay, replayed.pid, CHILD);
    replay_exec(replayed.replay, CHILD);
    replay_map(replayed.replay, CHILD, "/usr/bin/rubyfmt");
    take_samples(CHILD, 200);
    replay_exit(replayed.replay, CHILD);
    run_loader(0);
    finish_recording();

    cr_assert_eq(profile->counters.taken + profile->notes.count, 0);
}

Test(replay_processes, a_ruby_that_comes_and_goes_within_a_stall_is_lost)
{
    replay_fork(replayed.replay, replayed.pid, CHILD);
    replay_exec(replayed.replay, CHILD);
    replay_map(replayed.replay, CHILD, "/usr/lib/libruby.so.3.1");
    take_samples(CHILD, 200);
    replay_exit(replayed.replay, CHILD);
    run_loader(0);
    finish_recording();

    cr_assert_eq(profile->counters.lost, 200);
    cr_assert_eq(reason_count(profile, "unknown_process"), 200);
    cr_assert(has_note(profile, "came late to a new process"));
}

Test(replay_processes, so_are_its_forks_but_not_the_programs_before_and_after_it)
{
    replay_fork(replayed.replay, replayed.pid, CHILD);
    replay_exec(replayed.replay, CHILD);
    take_samples(CHILD, 1);
    replay_map(replayed.replay, CHILD, "/usr/local/bin/ruby");
    take_samples(CHILD, 1);
    replay_exec(replayed.replay, CHILD);
    take_samples(CHILD, 4);
    replay_fork(replayed.replay, CHILD, CHILD + 1);
    take_samples(CHILD + 1, 8);
    replay_exit(replayed.replay, CHILD + 1);
    replay_exec(replayed.replay, CHILD);
    take_samples(CHILD, 16);
    replay_exit(replayed.replay, CHILD);
    run_loader(0);
    finish_recording();

    cr_assert_eq(profile->counters.lost, 4 + 8);
}

Test(replay_processes, a_program_whose_mappings_were_lost_may_have_been_ruby)
{
    replay_fork(replayed.replay, replayed.pid, CHILD);
    replay_exec(replayed.replay, CHILD);
    replay_map(replayed.replay, CHILD, NULL);
    take_samples(CHILD, 50);
    replay_exit(replayed.replay, CHILD);
    run_loader(0);

    cr_assert(has_note(profile, "came late to a new process"));
}

Test(replay_processes, every_sample_before_a_late_examination_is_counted)
{
    ruby_forks(replayed.pid, CHILD);
    replay_exec(replayed.replay, CHILD);
    take_samples(CHILD, 1500);
    run_loader(0);
    finish_recording();

    cr_assert_eq(profile->counters.taken, 1500);
    cr_assert_eq(samples_in(profile, CHILD, "[attaching]"), 1024);
}

Test(replay_processes, a_fork_whose_record_was_lost_is_taken_up_at_its_first_sample)
{
    replay_set_ring_full(replayed.replay, true);
    ruby_forks(replayed.pid, CHILD);
    take_samples(CHILD, 2);
    replay_set_ring_full(replayed.replay, false);
    take_samples(CHILD, 3);
    run_loader(0);
    take_samples(CHILD, 4);
    finish_recording();

    cr_assert_eq(reason_count(profile, "ring_full"), 2);
    cr_assert_eq(reason_count(profile, "unknown_process"), 3);
    cr_assert_eq(samples_in(profile, CHILD, FIRST), 4);
    cr_assert(has_note(profile, "while the ring buffer was full"));
}

Test(replay_processes, a_fork_whose_record_was_lost_is_found_without_a_sample)
{
    replay_set_ring_full(replayed.replay, true);
    ruby_forks(replayed.pid, CHILD);
    replay_set_ring_full(replayed.replay, false);
    run_loader(2 * NS_PER_S);
    cr_assert_eq(status().rubies, 2);
}

Test(replay_processes, a_lost_exec_does_not_end_the_recording_and_a_lost_exit_does)
{
    replay_set_ring_full(replayed.replay, true);
    replay_exec(replayed.replay, replayed.pid);
    for (int i = 0; i < 8; i++) {
        run_loader(NS_PER_S / 4);
        cr_assert(!status().has_ended);
    }
    cr_assert(status().rubies == 1 && status().processes == 1);
    ruby_exits(replayed.pid);
    run_loader(2 * NS_PER_S);
    cr_assert(status().has_ended);
}

Test(replay_processes, a_fork_that_soon_runs_another_program_is_not_counted_as_a_ruby)
{
    struct usage usage = {0};
    replayed_destroy();
    replayed_attach((struct recorder_options){.follow_children = true, .usage = &usage});
    for (pid_t child = CHILD; child < CHILD + 3; child++) {
        replay_fork(replayed.replay, replayed.pid, child);
        replay_pass(replayed.replay, child == CHILD ? 2 * NS_PER_S : NS_PER_S / 2);
        /* The last one's next program is known from a sample alone. */
        replay_set_ring_full(replayed.replay, child == CHILD + 2);
        replay_exec(replayed.replay, child);
        replay_set_ring_full(replayed.replay, false);
        take_samples(child, 1);
        run_loader(0);
    }
    finish_recording();

    cr_assert_eq(usage.processes, 2);
}

Test(replay_processes, ended_processes_are_forgotten)
{
    for (pid_t child = CHILD; child < CHILD + 50; child++) {
        ruby_forks(replayed.pid, child);
        take_samples(child, 1);
        ruby_exits(child);
    }
    run_loader(3 * NS_PER_S);
    cr_assert_eq(profile->processes.count, 52);
    recorder_release_tables(replayed.recorder);
    profile_restart_tables(&replayed.profile);
    take_samples(replayed.pid, 1);
    run_loader(0);

    cr_assert_eq(profile->processes.count, 2);
    cr_assert_eq(samples_in(profile, replayed.pid, FIRST), 1);
    struct sampler *sampler = replay_sampler(replayed.replay);
    sampler_programs programs = {0};
    sampler->ops->list(sampler, &programs);
    cr_assert_eq(programs.count, 1);
    vec_deinit(&programs);
}

Test(replay_processes, more_processes_than_descriptors_are_all_read)
{
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){48, 48}), 0);
    for (pid_t child = CHILD; child < CHILD + 100; child++) {
        ruby_forks(replayed.pid, child);
        replay_exec(replayed.replay, child);
    }
    run_loader(0);
    for (pid_t child = CHILD; child < CHILD + 100; child++)
        take_samples(child, 1);
    finish_recording();

    cr_assert_eq(samples_in(profile, 0, FIRST), 100, "%s", replayed.told);
    cr_assert_eq(profile->counters.unresolved, 0);
}

Test(replay_processes, having_no_descriptor_at_all_is_noted)
{
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    ruby_forks(replayed.pid, CHILD);
    replay_exec(replayed.replay, CHILD);
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max}), 0);
    run_loader(0);
    setrlimit(RLIMIT_NOFILE, &before);
    struct profile earlier;
    recorder_next_profile(replayed.recorder, &earlier);
    finish_recording();

    cr_assert(has_note(&earlier, "ran out of file descriptors"));
    cr_assert(has_note(profile, "Too many open files"),
              "each later profile lacks that process too");
    profile_deinit(&earlier);
}
