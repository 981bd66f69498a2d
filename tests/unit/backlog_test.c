/* The backlog against a made-up store and clock: what arrives, when, and at what cost. */
#include "agent/backlog.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "random.h"

#define MAX_SERVICES (MAX_LAGGING + 4)
#define MAX_INTERVALS 40
#define ROWS 3 /* of a service in an interval, each of which is a request */
#define START_S 1700000000ULL
#define EVERY_NS (60 * NS_PER_S)

struct body {
    unsigned service, interval, row;
};

static struct {
    uint64_t now_ns; /* since START_S */
    char folder[32];
    struct destination destination;
    struct backlog backlog;
    unsigned intervals, steps, requests;
    bool written[MAX_SERVICES][MAX_INTERVALS];
    unsigned arrived[MAX_SERVICES][MAX_INTERVALS][ROWS];
    enum push_outcome answers[MAX_SERVICES];
    uint64_t seed;
    double failure_chance, kill_chance;
    byte_buffer cursor_at_kill;
} world;

static uint64_t fake_clock(clockid_t clock)
{
    return world.now_ns + (clock == CLOCK_REALTIME ? START_S * NS_PER_S : NS_PER_S);
}

/* A sample's count says which row it is. Two rows are too large for one request. */
static void encode(const struct series_part *part, struct request *request)
{
    const struct view *view = part->view;
    struct body body = {
        .service =
            (unsigned)strtoul(series_label_value(part->labels, "service_name") + 1, NULL, 10),
        .interval = (unsigned)((view->profile->start_unix_ns - START_S * NS_PER_S) / EVERY_NS),
        .row = (unsigned)view->rows.items[0].amount.count - 1};
    buffer_bytes(&request->body, &body, sizeof(body));
    request->plain_size = view->rows.count << 20;
}

static int open_cursor(int flags)
{
    AUTO_FREE char *path = xasprintf("%s/.pushed", world.folder);
    return open(path, flags | O_CLOEXEC);
}

/* After a kill nothing reaches the store, and whatever is written to the cursor is undone. */
static enum push_outcome post(void *context, const byte_buffer *bytes, uint64_t *pause_s,
                              struct error *why)
{
    (void)context;
    *pause_s = 0;
    byte_buffer *saved = &world.cursor_at_kill;
    if (!saved->count && random_uniform(&world.seed) < world.kill_chance) {
        AUTO_CLOSE int fd = open_cursor(O_RDONLY);
        vec_reserve(saved, 1 << 16);
        saved->count = (size_t)read(fd, saved->items, saved->capacity);
    }
    struct body body;
    memcpy(&body, bytes->items, sizeof(body));
    enum push_outcome outcome = world.answers[body.service];
    if (saved->count || random_uniform(&world.seed) < world.failure_chance)
        outcome = random_uniform(&world.seed) < 0.8 ? PUSH_FAILED : PUSH_UNREACHABLE;
    world.requests++;
    world.arrived[body.service][body.interval][body.row] += outcome == PUSH_DELIVERED;
    if (outcome != PUSH_DELIVERED)
        fail(why, "no");
    return outcome;
}

static uint64_t id_of(unsigned interval)
{
    return (START_S * NS_PER_S + interval * EVERY_NS) / NS_PER_MS;
}

static void start_agent(void)
{
    struct error err;
    cr_assert(backlog_init(&world.backlog, world.folder, &world.destination, post, NULL, &err));
    backlog_set_last(&world.backlog, fake_clock(CLOCK_REALTIME) / NS_PER_MS - 1, false);
}

static void restart_agent(void)
{
    backlog_deinit(&world.backlog);
    byte_buffer *saved = &world.cursor_at_kill;
    AUTO_CLOSE int fd = open_cursor(O_WRONLY);
    cr_assert_eq(write(fd, saved->items ?: (uint8_t *)"", saved->count), (ssize_t)saved->count);
    buffer_deinit(saved);
    start_agent();
}

static void begin(void)
{
    static struct system system;
    static const struct protocol protocol = {.name = "test", .encode = encode};
    system = *current_system;
    system.clock_ns = fake_clock;
    current_system = &system;
    memset(&world, 0, sizeof(world));
    world.destination = (struct destination){.url = "store", .protocol = &protocol};
    snprintf(world.folder, sizeof(world.folder), "/tmp/rbpf-backlog-XXXXXX");
    cr_assert(mkdtemp(world.folder));
    start_agent();
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void end(void)
{
    backlog_deinit(&world.backlog);
    nftw(world.folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

static void silence(void)
{
    cr_assert(freopen("/dev/null", "w", stderr));
}

TestSuite(backlog, .init = silence);

static void pass(uint64_t ns)
{
    uint64_t until = world.now_ns + ns;
    for (uint64_t due; (due = backlog_due_ns(&world.backlog)) <= until + NS_PER_S; world.steps++) {
        if (due > monotonic_ns())
            world.now_ns = due - NS_PER_S;
        backlog_step(&world.backlog);
        if (world.cursor_at_kill.count)
            restart_agent();
    }
    world.now_ns = until;
}

static void add_service(struct profile *profile, unsigned service)
{
    AUTO_FREE char *title = xasprintf("s%u", service);
    uint32_t process = profile_add_process(profile, &(struct process){service + 1, .title = title});
    uint32_t context = profile_context(profile, &(struct context){.process = process});
    for (uint32_t row = 0, stack = 0; row < ROWS; row++) {
        stack = stacks_push(&profile->stacks, stack, profile_marker(profile, "work", 0));
        profile_add_sample(
            profile,
            &(struct sample){.weight = 1, .count = row + 1, .context = context, .stack = stack});
    }
}

/* Lets the next interval pass, in which each service runs with that chance, and announces it. */
static void run_interval(unsigned services, double chance)
{
    pass(EVERY_NS);
    unsigned interval = world.intervals++;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    profile.mode = MODE_CPU;
    profile.start_unix_ns = id_of(interval) * NS_PER_MS;
    profile.duration_ns = EVERY_NS;
    for (unsigned service = 0; service < services; service++)
        if ((world.written[service][interval] = random_uniform(&world.seed) < chance))
            add_service(&profile, service);
    struct error err;
    AUTO_FREE char *path = archive_path(world.folder, id_of(interval));
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    cr_assert(store_write(fd, &profile, &err), "%s", err.message);
    backlog_set_last(&world.backlog, id_of(interval), true);
    pass(0);
}

static void answer(unsigned first, unsigned count, enum push_outcome outcome)
{
    for (unsigned service = first; service < first + count; service++)
        world.answers[service] = outcome;
}

static void assert_arrived_once(unsigned first, unsigned count)
{
    for (unsigned service = first; service < first + count; service++)
        for (unsigned interval = 0; interval < world.intervals; interval++)
            for (unsigned row = 0; row < ROWS; row++)
                if (world.arrived[service][interval][row] != world.written[service][interval])
                    cr_assert_fail("service %u, interval %u, row %u arrived %u times", service,
                                   interval, row, world.arrived[service][interval][row]);
}

static void recover(void)
{
    world.failure_chance = world.kill_chance = 0;
    answer(0, MAX_SERVICES, PUSH_DELIVERED);
    pass(2 * EVERY_NS);
    assert_arrived_once(0, MAX_SERVICES);
    cr_assert_eq(backlog_due_ns(&world.backlog), BACKLOG_IDLE);
    cr_assert_eq(world.backlog.status.intervals_waiting, 0);
    cr_assert_eq(world.backlog.status.services_failing, 0);
}

Test(backlog, every_part_arrives_once_whatever_fails_and_whenever_it_is_killed)
{
    for (uint64_t seed = 1; seed <= 25; seed++) {
        begin();
        world.seed = seed;
        world.failure_chance = 0.1 * (double)(seed % 5);
        world.kill_chance = 0.05;
        while (world.intervals < 12) {
            answer((unsigned)(random_uniform(&world.seed) * 5), 1,
                   random_uniform(&world.seed) < 0.5 ? PUSH_FAILED : PUSH_DELIVERED);
            run_interval(5, 0.7);
        }
        recover();
        end();
    }
}

Test(backlog, failing_services_delay_no_other_and_read_one_file_a_try, .init = begin, .fini = end)
{
    answer(0, 20, PUSH_FAILED);
    while (world.intervals < 30) {
        run_interval(22, 1);
        assert_arrived_once(20, 2);
    }
    const struct push_status *status = &world.backlog.status;
    cr_assert_eq(status->services_failing, 20);
    cr_assert_eq(status->intervals_waiting, 30);
    cr_assert_eq(status->oldest_waiting_unix_ns, START_S * NS_PER_S);
    cr_assert_eq(status->requests_delivered, 2ULL * 30 * ROWS);
    cr_assert_eq(status->bytes_delivered, status->requests_delivered * sizeof(struct body));
    cr_assert_eq(status->last_delivery_unix_ns, fake_clock(CLOCK_REALTIME));
    cr_assert_leq(world.steps, 30 + status->requests_failed);

    answer(7, 1, PUSH_DELIVERED);
    pass(4 * EVERY_NS);
    assert_arrived_once(7, 1);
    recover();
}

Test(backlog, a_store_that_is_down_gets_few_requests, .init = begin, .fini = end)
{
    answer(0, 50, PUSH_FAILED);
    while (world.intervals < 30)
        run_interval(50, 1);
    cr_assert_leq(world.requests, 50 + 30 * 12, "one for each service, and one in 5 s at most");

    world.steps = 0;
    recover();
    cr_assert_leq(world.steps, 30 * 10, "the services share most readings of a file");
}

Test(backlog, a_store_that_is_unreachable_is_tried_for_one_service, .init = begin, .fini = end)
{
    answer(0, 50, PUSH_UNREACHABLE);
    while (world.intervals < 10)
        run_interval(50, 1);
    cr_assert_leq(world.requests, 6 + 10 * 2);
    cr_assert_eq(world.backlog.status.services_failing, 0);
    recover();
}

Test(backlog, more_failing_services_than_positions_lose_nothing, .init = begin, .fini = end)
{
    struct stat before, after;
    AUTO_CLOSE int fd = open_cursor(O_RDONLY);
    cr_assert_eq(fstat(fd, &before), 0);
    answer(0, MAX_SERVICES, PUSH_FAILED);
    while (world.intervals < 2)
        run_interval(MAX_SERVICES, 1);
    cr_assert_eq(fstat(fd, &after), 0);
    cr_assert_eq(after.st_size, before.st_size);
    restart_agent();
    recover();
}

Test(backlog, what_will_never_arrive_is_counted, .init = begin, .fini = end)
{
    answer(0, 2, PUSH_FAILED);
    answer(2, 1, PUSH_REJECTED);
    while (world.intervals < 4)
        run_interval(3, 1);
    AUTO_FREE char *deleted = archive_path(world.folder, id_of(0));
    AUTO_FREE char *broken = archive_path(world.folder, id_of(2));
    cr_assert_eq(unlink(deleted), 0);
    cr_assert_eq(truncate(broken, 3), 0);
    backlog_set_last(&world.backlog, id_of(4), true); /* which has gone before it was seen */
    memset(world.written[2], 0, sizeof(world.written[2]));
    for (unsigned service = 0; service < 2; service++)
        world.written[service][0] = world.written[service][2] = false;
    recover();

    const struct push_status *status = &world.backlog.status;
    cr_assert_eq(status->requests_rejected, 4ULL * ROWS);
    cr_assert_eq(status->samples_rejected, 4ULL * (1 + 2 + 3));
    cr_assert_eq(status->intervals_deleted, 2);
    cr_assert_eq(status->intervals_unreadable, 1);
}

Test(backlog, a_clock_that_is_set_back_loses_nothing, .init = begin, .fini = end)
{
    while (world.intervals < 6) {
        answer(0, 1, world.intervals < 4 ? PUSH_DELIVERED : PUSH_FAILED);
        run_interval(2, 1);
    }
    backlog_set_last(&world.backlog, id_of(1) + 5, false);
    answer(0, 1, PUSH_DELIVERED);
    restart_agent();
    pass(EVERY_NS);
    assert_arrived_once(0, 1);
    for (unsigned interval = 0; interval < 6; interval++)
        cr_assert_eq(world.arrived[1][interval][0], interval < 4 ? 1 : 2);
}
