/* Waits that the sampler reports: their counts and lengths, and the ticks that go to them. */
#include "random.h"
#include "replayed.h"

#include <arpa/inet.h>

#include "wall/peers.h"

#define FIRST "Object#first"
#define SECOND "Object#second"
#define THIRD "Object#third"
#define IDLE "Object#idle"

#define FOR_IO (WAIT_IS_STOPPED | WAIT_IS_BLOCKING)
#define FOR_GVL (FOR_IO | WAIT_IS_QUEUED)

static const struct profile *const profile = &replayed.profile;

static void set_task(enum task_state state)
{
    replay_set_task(replayed.replay, replayed.pid, state);
}

static void pass(uint64_t ns)
{
    replay_pass(replayed.replay, ns);
}

/* It is then half way between the first tick and the second, and runs. */
static void attach(void)
{
    replayed_attach((struct recorder_options){.mode = MODE_WALL});
    pass(TICK_NS + TICK_NS / 2);
    run_loader(0);
    set_task(TASK_ON_CPU);
}

TestSuite(replay_waits, .init = attach, .fini = replayed_destroy);

static void block_with(struct wait_facts facts)
{
    struct unsent_sample unsent = begin_sample(replayed.pid);
    unsent.sample.wait = facts;
    replay_send(replayed.replay, &unsent.segment, unsent.segment_size);
    replay_block(replayed.replay, &unsent.sample);
}

static void block(uint16_t flags)
{
    block_with((struct wait_facts){.count = 1, .flags = flags});
}

static void resume(void)
{
    set_task(TASK_WAITING);
    set_task(TASK_ON_CPU);
}

/* The loader is stalled meanwhile. */
static void wait_for(uint64_t ns, struct wait_facts facts)
{
    block_with(facts);
    pass(ns);
    resume();
}

static void wait_for_io(uint64_t ns)
{
    wait_for(ns, (struct wait_facts){.count = 1, .flags = FOR_IO});
}

static void assert_waits_of(const struct profile *of, const char *name, enum thread_state state,
                            uint64_t count, uint64_t total_ns)
{
    uint64_t found = 0, found_ns = 0;
    vec_for_each (sample, &of->samples) {
        if (sample->metric != METRIC_TIME && sample->state == state &&
            has_frame(of, sample->stack, name)) {
            found += sample->count;
            found_ns += sample->weight;
        }
    }
    cr_assert(found == count && found_ns == total_ns, "%s has %lu waits of %lu ns, not %lu of %lu",
              name, found, found_ns, count, total_ns);
}

static void assert_waits(const char *name, enum thread_state state, uint64_t count,
                         uint64_t total_ns)
{
    assert_waits_of(profile, name, state, count, total_ns);
}

static uint64_t waits_for(const char *key, const char *value)
{
    uint64_t count = 0;
    vec_for_each (sample, &profile->samples) {
        uint32_t awaited = profile->contexts.items[sample->context].awaited;
        cr_assert(sample->metric != METRIC_TIME || !awaited);
        const char *found = profile_label_value(profile, awaited, key);
        count += found && !strcmp(found, value) ? sample->count : 0;
    }
    return count;
}

Test(replay_waits, eighty_waits_are_not_one)
{
    ruby_enters("second");
    for (int i = 0; i < 80; i++) {
        block(FOR_IO);
        run_loader(2 * TICK_NS);
        resume();
    }
    finish_recording();

    assert_waits(SECOND, STATE_IO, 80, 160 * TICK_NS);
    cr_assert_eq(samples_in(profile, 0, SECOND), 160);
    cr_assert_eq(profile->counters.reasons.count + profile->notes.count, 0);
}

Test(replay_waits, ticks_go_to_the_stack_that_it_blocked_with)
{
    block(FOR_IO);
    ruby_enters("second"); /* which only a loader that reads the thread would find */
    run_loader(50 * TICK_NS);
    finish_recording();

    cr_assert_eq(samples_in(profile, 0, FIRST), 51);
    cr_assert_eq(samples_in(profile, 0, SECOND), 0);
}

static uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    return (uint64_t)(random_uniform(seed) * (double)limit);
}

Test(replay_waits, every_tick_and_wait_is_exact_whenever_the_loader_runs)
{
    static const char *const methods[] = {"second", "third"}, *const names[] = {SECOND, THIRD};
    uint64_t seed = 13;
    uint64_t now = TICK_NS + TICK_NS / 2, counts[2] = {0}, lengths[2] = {0}, ticks[2] = {0};
    for (int i = 0; i < 150; i++) {
        size_t place = random_below(&seed, 2);
        uint64_t length = 1 + random_below(&seed, i % 10 ? 2 * TICK_NS : 40 * TICK_NS);
        ruby_enters(methods[place]);
        block(FOR_IO);
        (random_below(&seed, 2) ? run_loader : pass)(length);
        resume();
        if (!random_below(&seed, 8))
            recorder_update_totals(replayed.recorder);
        counts[place]++;
        lengths[place] += length;
        ticks[place] += (now + length) / TICK_NS - now / TICK_NS;
        now += length;
    }
    finish_recording();

    for (size_t place = 0; place < 2; place++) {
        assert_waits(names[place], STATE_IO, counts[place], lengths[place]);
        cr_assert_eq(samples_in(profile, 0, names[place]), ticks[place]);
    }
    cr_assert_eq(profile->counters.reasons.count, 0);
}

Test(replay_waits, a_wait_ends_when_it_is_woken_and_not_when_it_gets_a_cpu)
{
    block(FOR_IO);
    pass(30 * TICK_NS);
    set_task(TASK_WAITING);
    run_loader(20 * TICK_NS);
    set_task(TASK_ON_CPU);
    finish_recording();

    assert_waits(FIRST, STATE_IO, 1, 30 * TICK_NS);
    cr_assert_eq(samples_in_state(profile, STATE_CPU_WAIT), 20);
}

/* The system's Ruby, like all up to 3.2, wakes threads that are queued for the GVL. */
Test(replay_waits, io_and_then_the_gvl_are_two_waits_however_often_it_is_woken)
{
    for (int i = 0; i < 3; i++) {
        wait_for_io(TICK_NS);
        for (int j = 0; j < 4; j++)
            wait_for(TICK_NS, (struct wait_facts){.count = 1, .flags = FOR_GVL});
    }
    finish_recording();

    assert_waits(FIRST, STATE_IO, 3, 3 * TICK_NS);
    assert_waits(FIRST, STATE_GVL_WAIT, 3, 12 * TICK_NS);
}

Test(replay_waits, the_sleeps_of_one_read_are_one_wait)
{
    for (uint32_t i = 0; i < 6; i++) {
        wait_for(TICK_NS, (struct wait_facts){.count = 1, .flags = FOR_IO, .call = 1 + i / 3});
        run_loader(0);
        recorder_update_totals(replayed.recorder);
    }
    finish_recording();

    assert_waits(FIRST, STATE_IO, 2, 6 * TICK_NS);
}

Test(replay_waits, a_page_fault_has_its_ticks_but_is_a_wait_only_if_it_is_long)
{
    struct wait_facts fault = {.count = 1, .flags = WAIT_OWNS_GVL | WAIT_IS_INCIDENTAL};
    ruby_enters("second");
    wait_for(TICK_NS, fault);
    wait_for(10 * TICK_NS, fault);
    finish_recording();

    assert_waits(SECOND, STATE_IO, 1, 10 * TICK_NS);
    cr_assert_eq(samples_in(profile, 0, SECOND), 11);
}

Test(replay_waits, a_wait_stands_for_its_batch_unless_it_is_long)
{
    ruby_enters("second");
    wait_for(NS_PER_MS, (struct wait_facts){.count = 16, .flags = FOR_IO});
    ruby_enters("third");
    wait_for(NS_PER_S, (struct wait_facts){.count = 16, .flags = FOR_IO});
    finish_recording();

    assert_waits(SECOND, STATE_IO, 16, 16 * NS_PER_MS);
    assert_waits(THIRD, STATE_IO, 1, NS_PER_S);
}

Test(replay_waits, a_long_wait_that_was_not_sent_counts_once)
{
    ruby_enters("second");
    set_task(TASK_ASLEEP);
    run_loader(50 * TICK_NS + TICK_NS / 2 - 1);
    finish_recording();

    assert_waits(SECOND, STATE_IO, 1, 50 * TICK_NS);
    assert_waits(IDLE, STATE_SLEEP, 1, 51 * TICK_NS); /* it began before the recording */
}

Test(replay_waits, an_open_wait_outlasts_flushes_and_ends_with_the_recording)
{
    block(FOR_IO);
    for (int i = 0; i < 3; i++) {
        run_loader(NS_PER_S);
        recorder_update_totals(replayed.recorder);
    }
    finish_recording();

    assert_waits(FIRST, STATE_IO, 1, 3 * NS_PER_S);
}

Test(replay_waits, a_wait_counts_in_the_interval_where_it_began)
{
    ruby_enters("second");
    block(FOR_IO);
    run_loader(30 * TICK_NS);
    CLEANUP(profile_deinit) struct profile finished;
    recorder_next_profile(replayed.recorder, &finished);
    run_loader(20 * TICK_NS);
    resume();
    ruby_enters("third");
    wait_for_io(10 * TICK_NS);
    finish_recording();

    assert_adds_up(&finished);
    assert_waits_of(&finished, SECOND, STATE_IO, 1, 30 * TICK_NS);
    assert_waits(SECOND, STATE_IO, 0, 0);
    assert_waits(IDLE, STATE_SLEEP, 0, 0);
    assert_waits(THIRD, STATE_IO, 1, 10 * TICK_NS);
    cr_assert_eq(samples_in(&finished, 0, SECOND) + samples_in(profile, 0, SECOND), 50);
}

Test(replay_waits, a_wait_of_several_sleeps_is_one_though_the_tables_are_emptied_in_it)
{
    static const struct wait_facts kinds[] = {{.count = 1, .flags = FOR_GVL},
                                              {.count = 1, .flags = FOR_IO, .call = 1}};
    ruby_enters("second");
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        block_with(kinds[i]);
        run_loader(2 * TICK_NS);
        recorder_release_tables(replayed.recorder);
        run_loader(2 * TICK_NS);
        resume();
        wait_for(TICK_NS, kinds[i]);
        wait_for(TICK_NS, kinds[i]);
    }
    wait_for(TICK_NS, (struct wait_facts){.count = 1, .flags = FOR_IO, .call = 2});
    finish_recording();

    assert_waits(SECOND, STATE_GVL_WAIT, 1, 2 * TICK_NS);
    assert_waits(SECOND, STATE_IO, 2, 3 * TICK_NS);
}

Test(replay_waits, waits_that_a_full_ring_lost_are_counted_apart_from_ticks)
{
    replay_set_ring_full(replayed.replay, true);
    wait_for(NS_PER_MS, (struct wait_facts){.count = 7, .flags = FOR_IO});
    finish_recording();

    cr_assert_eq(reason_count(profile, "wait_lost"), 7);
    cr_assert_eq(profile->counters.lost, 0);
    cr_assert(has_note(profile, "counts are too low"));
}

Test(replay_waits, a_wait_whose_end_is_lost_does_not_go_on)
{
    ruby_enters("second");
    block(FOR_IO);
    run_loader(2 * TICK_NS + TICK_NS / 2 - 1);
    replay_set_ring_full(replayed.replay, true);
    resume();
    ruby_enters("third");
    set_task(TASK_ASLEEP);
    replay_set_ring_full(replayed.replay, false);
    run_loader(50 * TICK_NS);
    finish_recording();

    assert_waits(SECOND, STATE_IO, 0, 0);
    cr_assert_eq(reason_count(profile, "wait_lost"), 1);
    cr_assert_eq(samples_in(profile, 0, SECOND), 2);
    cr_assert_eq(samples_in(profile, 0, THIRD), 50);
}

static void send_child(enum record_kind kind, struct child child)
{
    struct child_record record = {begin_sample(replayed.pid).sample.header, monotonic_ns(), child};
    record.header.kind = kind;
    replay_send(replayed.replay, &record, sizeof(record));
}

static void wait_on(enum wait_object kind, uint64_t object)
{
    wait_for(TICK_NS, (struct wait_facts){1, FOR_IO, kind, .object = object});
}

Test(replay_waits, a_child_is_named_only_while_it_is_the_one)
{
    send_child(RECORD_CHILD_EXEC, (struct child){1007, 7, {0, 91, 93}, "convert"});
    send_child(RECORD_CHILD_EXEC, (struct child){1008, 8, {0, 92, 93}, "gzip"});
    wait_on(OBJECT_PIPE, 91);
    wait_on(OBJECT_PIPE, 93); /* which both write to */
    wait_on(OBJECT_CHILD, 8);
    send_child(RECORD_CHILD_EXIT, (struct child){1008, 8, .name = "renamed"});
    pass(TICK_NS);
    wait_on(OBJECT_CHILD, 8); /* a later owner of the pid */
    finish_recording();

    cr_assert_eq(waits_for(AWAITED_CHILD, "convert"), 1);
    cr_assert_eq(waits_for(AWAITED_CHILD, "gzip"), 1);
    cr_assert_eq(waits_for(AWAITED_CHILD, "renamed"), 0);
}

static void assert_peer(struct peer peer, const void *address, size_t size, const char *expected)
{
    memcpy(peer.address, address, size);
    AUTO_FREE char *text = peer_text(&peer);
    cr_assert_str_eq(text, expected);
}

Test(peers, are_written_as_other_tools_write_them)
{
    char longest[109] = {0};
    memset(longest, 'x', 108);
    assert_peer((struct peer){PEER_IPV4, .port = htons(5432)}, "\x0a\0\0\x07", 4, "10.0.0.7:5432");
    assert_peer((struct peer){PEER_IPV6, .port = htons(80)}, &in6addr_loopback, 16, "[::1]:80");
    assert_peer((struct peer){PEER_IPV6, .port = htons(80)},
                "\0\0\0\0\0\0\0\0\0\0\xff\xff\x0a\0\0\x07", 16, "10.0.0.7:80");
    assert_peer((struct peer){PEER_UNIX, .length = 8}, "/run/pg", 8, "/run/pg");
    assert_peer((struct peer){PEER_UNIX, .length = 4}, "\0a\0b", 4, "@a@b");
    assert_peer((struct peer){PEER_UNIX, .length = 108}, longest, 108, longest);
}
