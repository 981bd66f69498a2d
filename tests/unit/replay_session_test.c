/* A session's flushes, restarts and rotations bound its memory, and lose nothing. */
#include <sys/mman.h>

#include "import/load.h"
#include "replayed.h"
#include "session/session.h"
#include "store/writer.h"

#define FORKS 60
#define FIRST "Object#first"

static struct sampling sampling;
static struct session *session;

static void destroy(void)
{
    session_destroy(session);
    sampling_deinit(&sampling);
    replayed_destroy();
}

TestSuite(replay_session, .fini = destroy);

/* The tables are always too large. */
static void start(bool wall, struct session_output output)
{
    struct error err;
    sampling.recorder =
        replayed_prepare((struct recorder_options){.mode = wall ? MODE_WALL : MODE_CPU});
    vec_push(&sampling.pids, replayed.pid);
    output.flush_ns = NS_PER_S;
    output.max_table_bytes = 1;
    output.tell = sampling.recorder.tell;
    session = session_create(&sampling, &output);
    cr_assert(session_start(session, &err), "%s", err.message);
}

static void run_for(uint64_t ns)
{
    struct error err;
    cr_assert_eq(session_run_until(session, monotonic_ns() + ns, &err), SESSION_RUNNING);
}

static void run_forks(void)
{
    for (pid_t child = MADE_UP_PID; child < MADE_UP_PID + FORKS; child++) {
        ruby_forks(replayed.pid, child);
        take_samples(child, 1);
        take_samples(replayed.pid, 1);
        ruby_exits(child);
        run_for(18 * TICK_NS);
        cr_assert_leq(session_profile(session)->processes.count, 8);
    }
}

static enum flush_result append(void *writer, struct profile *profile, struct error *err)
{
    return store_flush(writer, profile, err) ? FLUSH_DONE : FLUSH_FAILED;
}

static void record_to_file(bool wall, void (*script)(void))
{
    struct error err;
    AUTO_CLOSE int fd = memfd_create("profile", MFD_CLOEXEC);
    struct store_writer *writer = store_writer_create(fd);
    start(wall, (struct session_output){.flush = append, .context = writer});
    script();
    session_finish(session);
    cr_assert(session_flush(session, &err), "%s", err.message);
    cr_assert_geq(session_profile(session)->generation, 10);
    store_writer_destroy(writer);
    cr_assert(import_fd(&replayed.profile, fd, "the recording", &err), "%s", err.message);
    assert_adds_up(&replayed.profile);
}

Test(replay_session, restarts_drop_ended_processes_and_the_file_has_them_all)
{
    record_to_file(false, run_forks);

    cr_assert_eq(samples_in(&replayed.profile, 0, FIRST), 2 * FORKS);
    cr_assert_eq(samples_in(&replayed.profile, replayed.pid, FIRST), FORKS);
    cr_assert_eq(replayed.profile.processes.count, 1 + 1 + FORKS);
}

static void sleep_long(void)
{
    run_for(12 * NS_PER_S + TICK_NS / 2);
}

Test(replay_session, a_wait_keeps_every_tick_through_restarts)
{
    record_to_file(true, sleep_long);

    cr_assert_eq(samples_in(&replayed.profile, 0, FIRST), 12 * RATE);
    cr_assert_eq(samples_in(&replayed.profile, 0, "Object#idle"), 12 * RATE);
}

static enum flush_result defer(__attribute__((unused)) void *context,
                               __attribute__((unused)) struct profile *profile,
                               __attribute__((unused)) struct error *err)
{
    return FLUSH_DEFERRED;
}

static bool count_rotated(void *count, struct profile *finished,
                          __attribute__((unused)) struct error *err)
{
    assert_adds_up(finished);
    *(uint64_t *)count += samples_in(finished, 0, FIRST);
    return true;
}

Test(replay_session, an_output_that_cannot_write_is_rotated_early_with_all_its_samples)
{
    uint64_t rotated = 0;
    start(false,
          (struct session_output){.flush = defer, .rotate = count_rotated, .context = &rotated});
    run_forks();
    run_for(NS_PER_S);

    cr_assert_eq(rotated, 2 * FORKS);
}
