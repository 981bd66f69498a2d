/*
 * Writes to stdout a profile of so many samples over 50,000 distinct stacks, 150 to 250 deep. Each
 * stack leaves an earlier one somewhere in its lower half and goes on at random, so stacks share
 * less, and compress worse, than those of Rails. Every sample is in a request, a seventh of the
 * stacks wait under a query, and there is a reading of memory each second.
 */
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "store/writer.h"

enum {
    STACKS = 50000,
    METHODS = 5000,
    LINES = 4,
    FRAMES = METHODS * LINES,
    THREADS = 16,
    RATE = 999,
    ENDPOINTS = 25,
    QUERIES = 200,
    RUN_TICKS = 25,
    STACKS_OF_THREAD = STACKS / THREADS,
};

static uint32_t below(uint32_t limit)
{
    static unsigned short seed[3] = {1, 2, 3};
    return (uint32_t)nrand48(seed) % limit;
}

static void add_frames(struct profile *profile)
{
    for (unsigned method = 0; method < METHODS; method++) {
        AUTO_FREE char *name =
            xasprintf("Library%u::Component%u#method_%u", method % 40, method / 10, method);
        AUTO_FREE char *file =
            method % 10 ? xasprintf("/gems/library%u-1.0/lib/part%u.rb", method % 40, method / 10)
                        : xasprintf("/srv/app/models/model%u.rb", method / 10);
        for (unsigned line = 0; line < LINES; line++) {
            struct frame frame = {.name = profile_string(profile, name),
                                  .file = profile_string(profile, file),
                                  .first_line = 10,
                                  .line = 11 + line};
            if (method % 10 == 9)
                frame = (struct frame){.name = frame.name,
                                       .kind = FRAME_NATIVE,
                                       .library = profile_string(profile, "/lib/libruby.so"),
                                       .address = method * LINES + line,
                                       .flags = method % 20 == 9 ? FRAME_DISPATCH : 0};
            profile_frame(profile, &frame);
        }
    }
}

static void add_stacks(struct profile *profile, uint32_t *leaves)
{
    CLEANUP(id_list_deinit) id_list frames = {0};
    for (uint32_t i = 0; i < STACKS; i++) {
        uint32_t depth = 150 + below(101);
        stacks_unfold(&profile->stacks, i ? leaves[below(i)] : 0, &frames);
        uint32_t shared = depth / 2 + below(depth / 2 - 5);
        for (uint32_t at = 0; at < depth; at++)
            leaves[i] = stacks_push(&profile->stacks, leaves[i],
                                    at < shared && at < frames.count ? frames.items[at]
                                                                     : 1 + below(FRAMES));
    }
}

static uint32_t add_work(struct profile *profile, uint32_t work, enum work_key key,
                         const char *prefix, uint32_t number)
{
    AUTO_FREE char *value = xasprintf("%s%u", prefix, number);
    uint32_t name = profile_string(profile, work_key_name(key));
    return profile_label(profile, work, name, profile_string(profile, value));
}

/* Which of its stacks a thread has at a tick. Its first ticks go through them all. */
static uint32_t choose_stack(uint64_t tick)
{
    uint32_t endpoint = tick / RUN_TICKS % ENDPOINTS;
    uint64_t in_turn = tick / RUN_TICKS / ENDPOINTS * RUN_TICKS + tick % RUN_TICKS;
    uint32_t choice =
        tick < STACKS_OF_THREAD ? (uint32_t)in_turn : below(STACKS_OF_THREAD / ENDPOINTS);
    return choice * ENDPOINTS + endpoint;
}

/* As in a report's JSON, a stack has one thread, one context and one state. */
static void add_sample(struct profile *profile, const uint32_t *leaves, uint32_t thread,
                       uint64_t tick)
{
    uint32_t own = choose_stack(tick), stack = own * THREADS + thread;
    bool is_query = own % 7 == 0;
    struct run run = {.identity = 1 + tick / RUN_TICKS * THREADS + thread,
                      .work = add_work(profile, 0, WORK_ENDPOINT, "Pages#show_", own % ENDPOINTS)};
    struct context context = {
        .process = 1, .thread = 100 + thread, .tid = 100 + thread, .work = run.work};
    if (is_query)
        context.work = add_work(profile, run.work, WORK_QUERY, "SELECT * FROM t", own % QUERIES);
    struct sample sample = {.start_ns = tick * (NS_PER_S / RATE) + below(20 * NS_PER_US),
                            .weight = NS_PER_S / RATE,
                            .count = 1,
                            .state = is_query     ? STATE_IO
                                     : stack % 11 ? STATE_RUNNING
                                                  : STATE_GC_MARK,
                            .context = profile_context(profile, &context),
                            .stack = leaves[stack],
                            .run = profile_run(profile, &run)};
    profile_add_sample(profile, &sample);
    sample.metric = profile_add_waits_metric(profile);
    if (is_query && below(4) == 0)
        profile_add_sample(profile, &sample);
}

static bool write_samples(struct profile *profile, const uint32_t *leaves, uint64_t count,
                          struct error *err)
{
    struct store_writer *writer = store_writer_create(STDOUT_FILENO);
    bool ok = true;
    for (uint64_t i = 0; ok && i < count; i++) {
        profile->duration_ns = (i / THREADS + 1) * (NS_PER_S / RATE);
        profile->counters.taken = profile->counters.samples = i + 1;
        add_sample(profile, leaves, i % THREADS, i / THREADS);
        if ((i + 1) % (THREADS * RATE) && i + 1 < count)
            continue;
        vec_push(&profile->readings, (struct memory_reading){.start_ns = profile->duration_ns,
                                                             .rss_bytes = (200 << 20) + 16 * i,
                                                             .live_objects = 500000 + below(90000),
                                                             .process = 1});
        ok = store_flush(writer, profile, err);
    }
    store_writer_destroy(writer);
    return ok;
}

int main(int argc, char **argv)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    profile.mode = MODE_WALL;
    profile.rate = RATE;
    AUTO_FREE uint32_t *leaves = xcalloc(STACKS, sizeof(*leaves));
    add_frames(&profile);
    add_stacks(&profile, leaves);
    profile_add_process(&profile, &(struct process){.pid = 100, .title = "server"});

    uint64_t count;
    struct error err;
    if (parse_number(argc == 2 ? argv[1] : "", STACKS, UINT32_MAX, &count, &err) &&
        write_samples(&profile, leaves, count, &err))
        return 0;
    message("%s", err.message);
    return 1;
}
