/* Wall mode's accounts, tick for tick, when the loader is on time, late, asleep or stalled. */
#include "replayed.h"

#define FIRST "Object#first"
#define SECOND "Object#second"
#define THIRD "Object#third"
#define IDLE "Object#idle"

static const struct profile *const profile = &replayed.profile;

/* The loader has inspected the threads at each tick by the time that the next is nearly over. */
static void attach(void)
{
    replayed_attach((struct recorder_options){.mode = MODE_WALL});
    replay_pass(replayed.replay, TICK_NS - 1);
}

TestSuite(replay_wall, .init = attach, .fini = replayed_destroy);

static void run_ticks(unsigned count)
{
    run_loader(count * TICK_NS);
}

static void stall(unsigned ticks)
{
    replay_pass(replayed.replay, ticks * TICK_NS);
}

static void wait_in(const char *method)
{
    replay_set_task(replayed.replay, replayed.pid, TASK_ON_CPU);
    ruby_enters(method);
    replay_set_task(replayed.replay, replayed.pid, TASK_ASLEEP);
}

static void assert_samples(const char *name, uint64_t expected)
{
    uint64_t found = samples_in(profile, 0, name);
    cr_assert_eq(found, expected, "%s has %lu samples, not %lu", name, found, expected);
}

Test(replay_wall, every_tick_of_every_thread_goes_to_its_wait)
{
    run_ticks(100);
    wait_in("second");
    run_ticks(3);
    wait_in("third");
    run_ticks(50);
    finish_recording();

    assert_samples(FIRST, 100);
    assert_samples(SECOND, 3);
    assert_samples(THIRD, 50);
    assert_samples(IDLE, 153);
    cr_assert_eq(samples_in_state(profile, STATE_IO), 153);
    cr_assert_eq(samples_in_state(profile, STATE_SLEEP), 153);
    cr_assert_eq(profile->counters.reasons.count + profile->notes.count, 0);
}

Test(replay_wall, timers_and_inspections_share_the_ticks)
{
    run_ticks(10);
    replay_set_task(replayed.replay, replayed.pid, TASK_ON_CPU);
    for (int i = 0; i < 20; i++) {
        take_samples(replayed.pid, 1);
        run_loader(0);
    }
    wait_in("second");
    run_ticks(10);
    finish_recording();

    cr_assert_eq(samples_in_state(profile, STATE_RUNNING), 20);
    assert_samples(FIRST, 30);
    assert_samples(SECOND, 10);
    assert_samples(IDLE, 40);
}

Test(replay_wall, a_stall_among_sleepers_loses_nothing)
{
    run_ticks(1);
    stall(500);
    run_ticks(1);
    finish_recording();

    assert_samples(FIRST, 502);
    assert_samples(IDLE, 502);
}

Test(replay_wall, waits_within_a_stall_are_lost_and_not_given_to_others)
{
    run_ticks(2);
    wait_in("second");
    stall(200);
    wait_in("third");
    run_ticks(5);
    finish_recording();

    assert_samples(FIRST, 2);
    assert_samples(SECOND, 0);
    assert_samples(THIRD, 6); /* and the tick at which the stall ended */
    assert_samples(IDLE, 207);
    cr_assert_eq(profile->counters.lost, 199);
    cr_assert_eq(reason_count(profile, "stalled"), 199);
    cr_assert(has_note(profile, "missing from their totals"));
}

Test(replay_wall, a_late_loader_estimates_and_says_so)
{
    run_ticks(2);
    wait_in("second");
    stall(6);
    run_loader(0);
    finish_recording();

    assert_samples(SECOND, 6);
    cr_assert_eq(profile->counters.lost, 0);
    cr_assert_eq(reason_count(profile, "estimated"), 5);
}

Test(replay_wall, a_cpu_that_is_taken_away_for_a_time_slice_loses_nothing)
{
    replay_set_task(replayed.replay, replayed.pid, TASK_ON_CPU);
    take_samples(replayed.pid, 2);
    stall(11);
    take_samples(replayed.pid, 2);
    finish_recording();

    assert_samples(FIRST, 15);
    cr_assert_eq(profile->counters.lost, 0);
    cr_assert_eq(reason_count(profile, "estimated"), 11);
}

Test(replay_wall, short_waits_between_the_samples_of_a_stall_are_not_waits_for_a_cpu)
{
    run_ticks(2);
    replay_set_task(replayed.replay, replayed.pid, TASK_ASLEEP);
    for (int i = 0; i < 40; i++) {
        stall(4);
        take_samples(replayed.pid, 1);
    }
    run_loader(0);
    finish_recording();

    cr_assert_eq(samples_in_state(profile, STATE_RUNNING), 40);
    cr_assert_eq(samples_in_state(profile, STATE_CPU_WAIT), reason_count(profile, "estimated"));
    cr_assert_eq(reason_count(profile, "estimated"), 12); /* in the last 150 ms */
    cr_assert_eq(profile->counters.lost, 148);
}

Test(replay_wall, a_sleeping_loader_knows_when_the_wait_ended_even_if_the_record_is_lost)
{
    run_ticks(50);
    stall(100);
    replay_set_ring_full(replayed.replay, true);
    wait_in("second");
    stall(100);
    run_loader(0);
    finish_recording();

    assert_samples(FIRST, 150);
    assert_samples(SECOND, 1);
    cr_assert_eq(profile->counters.lost, 99);
}

Test(replay_wall, samples_that_a_full_ring_lost_are_lost_once)
{
    run_ticks(2);
    replay_set_task(replayed.replay, replayed.pid, TASK_ON_CPU);
    replay_set_ring_full(replayed.replay, true);
    take_samples(replayed.pid, 50);
    replay_set_ring_full(replayed.replay, false);
    take_samples(replayed.pid, 1);
    run_loader(0);
    finish_recording();

    cr_assert_eq(profile->counters.taken, 2 * 53);
    cr_assert_eq(profile->counters.lost, 50);
    cr_assert_eq(reason_count(profile, "ring_full"), 50);
}

Test(replay_wall, a_process_that_ends_within_a_stall_loses_the_time_up_to_its_exit)
{
    run_ticks(2);
    stall(100);
    ruby_exits(replayed.pid);
    stall(100);
    finish_recording();

    cr_assert_eq(profile->counters.samples, 2 * 2);
    cr_assert_eq(profile->counters.lost, 2 * 99);
}

Test(replay_wall, a_fork_has_no_time_before_it_began)
{
    run_ticks(2);
    stall(100);
    ruby_forks(replayed.pid, MADE_UP_PID);
    run_ticks(10);
    finish_recording();

    cr_assert_eq(samples_in(profile, MADE_UP_PID, FIRST), 10);
    cr_assert_eq(profile->counters.lost, 0);
}

Test(replay_wall, a_fork_that_comes_and_goes_within_a_stall_is_lost)
{
    ruby_forks(replayed.pid, MADE_UP_PID);
    stall(100);
    ruby_exits(MADE_UP_PID);
    finish_recording();

    cr_assert_eq(profile->counters.lost, 99);
}

Test(replay_wall, the_waits_of_a_ruby_before_it_is_examined_are_lost)
{
    ruby_forks(replayed.pid, MADE_UP_PID);
    replay_exec(replayed.replay, MADE_UP_PID);
    replay_map(replayed.replay, MADE_UP_PID, "/usr/lib/libruby.so");
    take_samples(MADE_UP_PID, 10);
    stall(40);
    run_loader(0);
    replay_set_task(replayed.replay, replayed.pid, TASK_ASLEEP);
    run_ticks(5);
    finish_recording();

    cr_assert_eq(samples_in(profile, MADE_UP_PID, "[attaching]"), 10);
    cr_assert_eq(reason_count(profile, "stalled"), 40);
    cr_assert_eq(samples_in(profile, MADE_UP_PID, FIRST), 5);
}

static void wait_unreadably(unsigned ticks)
{
    run_ticks(10);
    wait_in("second");
    ruby_toggle_stack();
    run_ticks(ticks);
    ruby_toggle_stack();
}

Test(replay_wall, a_process_that_ends_while_it_is_read_has_no_unknown_stack)
{
    wait_unreadably(1);
    ruby_exits(replayed.pid);
    finish_recording();

    assert_samples(FIRST, 10);
    assert_samples("[unknown]", 0);
    cr_assert_eq(profile->counters.reasons.count, 0);
}

Test(replay_wall, a_stack_that_stays_unreadable_is_counted)
{
    wait_unreadably(5);
    finish_recording();

    assert_samples("[unknown]", 5);
    cr_assert_eq(reason_count(profile, "stack_unreadable"), 5);
}

Test(replay_wall, a_stopped_task_is_stopped_whatever_it_waited_for)
{
    run_ticks(10);
    replay_set_task(replayed.replay, replayed.pid, TASK_STOPPED);
    run_ticks(20);
    replay_set_task(replayed.replay, replayed.pid, TASK_ASLEEP);
    run_ticks(10);
    finish_recording();

    cr_assert_eq(samples_in_state(profile, STATE_STOPPED), 20);
    cr_assert_eq(samples_in_state(profile, STATE_IO), 20);
}

Test(replay_wall, each_interval_has_its_own_ticks_even_if_writing_it_stalls)
{
    for (int i = 0; i < 4; i++) {
        stall(70);
        run_ticks(30);
        CLEANUP(profile_deinit) struct profile finished;
        recorder_next_profile(replayed.recorder, &finished);

        assert_adds_up(&finished);
        cr_assert_eq(samples_in(&finished, 0, FIRST), 100);
        cr_assert_eq(finished.counters.taken, 200);
    }
}
