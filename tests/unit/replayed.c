#include "replayed.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/text.h"
#include "ruby/attach.h"
#include "ruby/observer.h"
#include "walk/target.h"

#define METHOD_SLOTS 1024

struct replayed replayed;

/* How the test itself sees the Ruby. */
static struct {
    int input, output;
    struct proc_memory memory;
    struct ruby_vm vm;
    struct mappings mappings;
    struct id_slot methods[METHOD_SLOTS];
} real;

static bool is_asleep(void)
{
    pid_list tids = {0};
    cr_assert(proc_list_tasks(replayed.pid, &tids));
    bool asleep = true;
    vec_for_each (tid, &tids)
        asleep &= proc_task_state(replayed.pid, *tid) == 'S';
    vec_deinit(&tids);
    return asleep;
}

static void await_block(void)
{
    char line;
    cr_assert_eq(read(real.output, &line, 1), 1, "the Ruby has ended");
    while (!is_asleep())
        usleep(1000);
}

static void start_ruby(void)
{
    int input[2], output[2];
    cr_assert(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
    replayed.pid = fork();
    if (!replayed.pid) {
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        execl("/usr/bin/ruby", "ruby", "--disable-gems", "tests/workloads/replayed.rb", NULL);
        _exit(1);
    }
    close(input[0]);
    close(output[1]);
    real.input = input[1];
    real.output = output[0];
    await_block();

    struct error err;
    struct ruby_image image;
    CLEANUP(ruby_binaries_deinit) struct ruby_binaries binaries = {0};
    cr_assert(ruby_find_image(&binaries, replayed.pid, &image, &err) && image.binary);
    cr_assert(proc_memory_open(&real.memory, replayed.pid, &err), "%s", err.message);
    cr_assert(mappings_init(&real.mappings, replayed.pid, &err), "%s", err.message);
    cr_assert_eq(ruby_attach(&real.vm, &image, &real.memory.memory, &err), ATTACH_DONE);
}

void ruby_enters(const char *method)
{
    cr_assert_gt(dprintf(real.input, "%s\n", method), 0);
    await_block();
}

void ruby_toggle_stack(void)
{
    const struct vm *vm = &real.vm.walker;
    uint64_t place = memory_word(&real.memory.memory, vm->main_thread) + vm->thread.ec;
    uint64_t ec = memory_word(&real.memory.memory, place) ^ WALK_NOWHERE;
    struct iovec from = {&ec, sizeof(ec)}, to = {(void *)place, sizeof(ec)};
    cr_assert_eq(process_vm_writev(replayed.pid, &from, 1, &to, 1, 0), sizeof(ec));
}

static void tell(__attribute__((unused)) void *context, const char *text)
{
    size_t used = strlen(replayed.told);
    snprintf(replayed.told + used, sizeof(replayed.told) - used, "%s\n", text);
}

void pid_appears(pid_t pid)
{
    AUTO_FREE char *link = xasprintf("%s/%d", replayed.proc, pid);
    AUTO_FREE char *folder = xasprintf("/proc/%d", replayed.pid);
    cr_assert_eq(symlink(folder, link), 0);
}

void pid_vanishes(pid_t pid)
{
    AUTO_FREE char *link = xasprintf("%s/%d", replayed.proc, pid);
    cr_assert_eq(unlink(link), 0);
}

struct recorder_options replayed_prepare(struct recorder_options options)
{
    start_ruby();
    strcpy(replayed.proc, "/tmp/rbpf-replay-XXXXXX");
    cr_assert(mkdtemp(replayed.proc));
    pid_appears(replayed.pid);
    replayed.replay = replay_create(replayed.proc);
    options.sampler = replay_sampler(replayed.replay);
    options.rate = RATE;
    options.follow_children = true;
    options.tell = tell;
    profile_init(&replayed.profile);
    return options;
}

void replayed_create(struct recorder_options options)
{
    options = replayed_prepare(options);
    struct error err;
    replayed.recorder = recorder_create(&options, &replayed.profile, &err);
    cr_assert(replayed.recorder, "%s", err.message);
}

void replayed_attach(struct recorder_options options)
{
    struct error err;
    replayed_create(options);
    cr_assert(recorder_attach(replayed.recorder, replayed.pid, &err), "%s", err.message);
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
                        __attribute__((unused)) int kind, __attribute__((unused)) struct FTW *place)
{
    return remove(path);
}

void replayed_destroy(void)
{
    nftw(replayed.proc, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    recorder_destroy(replayed.recorder);
    profile_deinit(&replayed.profile);
    mappings_deinit(&real.mappings);
    close(real.input);
    waitpid(replayed.pid, NULL, 0);
}

void ruby_forks(pid_t parent, pid_t child)
{
    pid_appears(child);
    replay_fork(replayed.replay, parent, child);
}

void ruby_exits(pid_t pid)
{
    pid_vanishes(pid);
    replay_exit(replayed.replay, pid);
}

static void keep_segment(void *context, const struct segment_record *record, size_t size)
{
    struct unsent_sample *unsent = context;
    cr_assert_eq(unsent->segment_size, 0, "the stack should fit one segment");
    memcpy(&unsent->segment, record, size);
    unsent->segment.header.kind = RECORD_RUBY_SEGMENT;
    unsent->segment_size = size;
}

struct unsent_sample begin_sample(pid_t pid)
{
    struct unsent_sample unsent = {0};
    const struct target *target = replay_begin_sample(replayed.replay, pid, pid, &unsent.sample);
    if (!target)
        return unsent;
    unsent.is_taken = true;
    unsent.sample.native.space_id = replay_space_id(replayed.replay, target);

    const struct ruby ruby = {&real.vm, &real.memory.memory};
    struct ruby_thread thread;
    cr_assert(
        ruby_read_thread(&ruby, memory_word(ruby.memory, real.vm.walker.main_thread), &thread));
    struct ruby_observer *observer =
        ruby_observer_create(&(struct ruby_observer_options){.methods = real.methods,
                                                             .method_slot_mask = METHOD_SLOTS - 1,
                                                             .segment = keep_segment,
                                                             .context = &unsent});
    ruby_observe(observer, &ruby, &thread, &unsent.sample);
    ruby_observer_destroy(observer);
    return unsent;
}

void end_sample(const struct unsent_sample *unsent)
{
    if (!unsent->is_taken)
        return;
    replay_send(replayed.replay, &unsent->segment, unsent->segment_size);
    replay_end_sample(replayed.replay, &unsent->sample);
}

void take_samples(pid_t pid, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        replay_pass(replayed.replay, TICK_NS);
        struct unsent_sample unsent = begin_sample(pid);
        end_sample(&unsent);
    }
}

void run_loader(uint64_t ns)
{
    uint64_t end = monotonic_ns() + ns, now = monotonic_ns();
    do {
        recorder_step(replayed.recorder, end - now < NS_PER_S / 4 ? end - now : NS_PER_S / 4, NULL);
        now = monotonic_ns();
    } while (now < end);
}

void assert_adds_up(const struct profile *profile)
{
    uint64_t recorded = 0;
    vec_for_each (sample, &profile->samples)
        recorded += sample->metric == METRIC_TIME ? sample->count : 0;
    const struct counters *counters = &profile->counters;
    cr_assert_eq(recorded, counters->samples);
    cr_assert_eq(counters->taken, recorded + counters->lost, "%lu taken, %lu recorded, %lu lost",
                 counters->taken, recorded, counters->lost);
}

void finish_recording(void)
{
    recorder_finish(replayed.recorder);
    recorder_destroy(STEAL(replayed.recorder));
    assert_adds_up(&replayed.profile);
}

bool has_frame(const struct profile *profile, uint32_t stack, const char *name)
{
    for (; stack; stack = profile->stacks.nodes.items[stack].parent) {
        const struct frame *frame =
            &profile->frames.items[profile->stacks.nodes.items[stack].frame];
        if (text_equal(profile_text(profile, frame->name), name))
            return true;
    }
    return false;
}

uint64_t samples_in(const struct profile *profile, pid_t pid, const char *name)
{
    uint64_t count = 0;
    vec_for_each (sample, &profile->samples) {
        uint32_t process = profile->contexts.items[sample->context].process;
        if (sample->metric == METRIC_TIME &&
            (!pid || profile->processes.items[process].pid == (uint32_t)pid) &&
            has_frame(profile, sample->stack, name))
            count += sample->count;
    }
    return count;
}

uint64_t samples_in_state(const struct profile *profile, enum thread_state state)
{
    uint64_t count = 0;
    vec_for_each (sample, &profile->samples)
        count += sample->metric == METRIC_TIME && sample->state == state ? sample->count : 0;
    return count;
}

uint64_t reason_count(const struct profile *profile, const char *name)
{
    vec_for_each (reason, &profile->counters.reasons)
        if (text_equal(reason->name, name))
            return reason->count;
    return 0;
}

bool has_note(const struct profile *profile, const char *part)
{
    vec_for_each (note, &profile->notes)
        if (strstr(*note, part))
            return true;
    return false;
}

uint64_t code_address(const char *part)
{
    vec_for_each (mapping, &real.mappings.list)
        if (strstr(mapping->path, part))
            return mapping->start;
    cr_assert_fail("the Ruby has no %s", part);
    return 0;
}
