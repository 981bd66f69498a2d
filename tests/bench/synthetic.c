/*
 * Writes to stdout a profile of so many samples over 50,000 distinct stacks, 150 to 250 deep. Each
 * stack leaves an earlier one somewhere in its lower half and goes on at random, so stacks share
 * less, and compress worse, than those of Rails.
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

static void add_threads(struct profile *profile)
{
    uint32_t process =
        profile_add_process(profile, &(struct process){.pid = 100, .title = "server"});
    for (uint32_t tid = 100; tid < 100 + THREADS; tid++)
        profile_context(profile, &(struct context){.process = process, .thread = tid, .tid = tid});
}

/* As in a report's JSON, a stack has one thread and one state. */
static bool write_samples(struct profile *profile, const uint32_t *leaves, uint64_t count,
                          struct error *err)
{
    struct store_writer *writer = store_writer_create(STDOUT_FILENO);
    bool ok = true;
    for (uint64_t i = 0; ok && i < count; i++) {
        uint32_t thread = i % THREADS;
        uint32_t stack = i < STACKS ? (uint32_t)i : below(STACKS / THREADS) * THREADS + thread;
        profile->duration_ns = (i / THREADS + 1) * (NS_PER_S / RATE);
        profile->counters.taken = profile->counters.samples = i + 1;
        profile_add_sample(
            profile,
            &(struct sample){.start_ns = i / THREADS * (NS_PER_S / RATE) + below(20 * NS_PER_US),
                             .weight = NS_PER_S / RATE,
                             .count = 1,
                             .state = stack % 11 ? STATE_RUNNING : STATE_GC_MARK,
                             .context = 1 + thread,
                             .stack = leaves[stack]});
        if ((i + 1) % (THREADS * RATE) == 0 || i + 1 == count)
            ok = store_flush(writer, profile, err);
    }
    store_writer_destroy(writer);
    return ok;
}

int main(int argc, char **argv)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    profile.mode = MODE_CPU;
    profile.rate = RATE;
    AUTO_FREE uint32_t *leaves = xcalloc(STACKS, sizeof(*leaves));
    add_frames(&profile);
    add_stacks(&profile, leaves);
    add_threads(&profile);

    uint64_t count;
    struct error err;
    if (parse_number(argc == 2 ? argv[1] : "", STACKS, UINT32_MAX, &count, &err) &&
        write_samples(&profile, leaves, count, &err))
        return 0;
    message("%s", err.message);
    return 1;
}
