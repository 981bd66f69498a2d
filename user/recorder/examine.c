#include "recorder/examine.h"

#include <errno.h>

#include "base/clock.h"
#include "recorder/samples.h"
#include "recorder/state.h"
#include "ruby/attach.h"

/*
 * No kernel event says that a VM has started, so a process is watched closely for a moment after an
 * exec, while ld.so maps its libraries, and then for as long as a VM may take to start.
 */
#define EXEC_HURRY_NS (20 * NS_PER_MS)
#define START_HURRY_NS (2 * NS_PER_S)

/* A process that has no Ruby by then is left alone, until it maps more code. */
#define PATIENCE_NS NS_PER_S
#define PATIENCE_CPU_NS (50 * NS_PER_MS)

/* A VM that is being taken apart fails the self-check too, but its process does not last this long.
 */
#define DOUBT_NS (60 * NS_PER_MS)

#define MAX_HELD_SAMPLES 1024

void examiner_deinit(struct examiner *examiner)
{
    ruby_binaries_deinit(&examiner->binaries);
    vec_deinit(&examiner->waiting);
}

void examine_again(struct recorder *recorder, struct tracked *tracked)
{
    tracked->state = TRACKED_EXAMINING;
    tracked->maps_changed = true;
    vec_push(&recorder->examiner.waiting, tracked->serial);
}

void examine_after_mapping(struct recorder *recorder, struct tracked *tracked)
{
    if (tracked->state == TRACKED_OTHER)
        examine_again(recorder, tracked);
    tracked->maps_changed = true;
}

static void record_held(struct recorder *recorder, struct tracked *tracked)
{
    vec_for_each (held, &tracked->held)
        samples_add_early(recorder, tracked, held);
    vec_deinit(&tracked->held);
}

static void leave_alone(struct recorder *recorder, struct tracked *tracked,
                        enum tracked_state state)
{
    struct error ignored;
    sampler_set_target(recorder->sampler, tracked->serial, &(struct target){0}, &ignored);
    tracked_set_state(recorder, tracked, state);
    vec_deinit(&tracked->held);
    proc_memory_close(&tracked->memory);
}

struct shortcoming_listener {
    struct recorder *recorder;
    const char *version;
};

static void tell_shortcoming(void *context, const char *text)
{
    const struct shortcoming_listener *listener = context;
    recorder_warn(listener->recorder, "Ruby %s: %s", listener->version, text);
}

static void announce(struct recorder *recorder, const struct tracked *tracked,
                     struct ruby_binary *binary, const struct ruby_vm *vm)
{
    if (binary->announced)
        return;
    binary->announced = true;
    AUTO_FREE char *executable = proc_executable(tracked->pid);
    recorder_tell(recorder, "profiling Ruby %s, %s (pid %d, layout: %s)", binary->version,
                  executable ? executable : "gone already", tracked->pid, vm->layout.source);
    ruby_vm_shortcomings(vm, tell_shortcoming,
                         &(struct shortcoming_listener){recorder, binary->version});
}

/* A worker that was forked before we came has its VM where its parent has, and the same methods. */
static void begin_names(struct recorder *recorder, struct tracked *tracked,
                        const struct ruby_vm *vm)
{
    const struct tracked *parent =
        map_get(&recorder->tracked.by_pid, (uint64_t)proc_parent(tracked->pid));
    const struct ruby_vm *its =
        parent && parent->state == TRACKED_RUBY ? ruby_names_vm(&parent->names) : NULL;
    if (its && its->address == vm->address && its->walker.gc.flags == vm->walker.gc.flags &&
        strcmp(parent->version, tracked->version) == 0)
        ruby_names_init_fork(&tracked->names, &parent->names);
    else
        ruby_names_init(&tracked->names, vm);
}

static bool adopt(struct recorder *recorder, struct tracked *tracked,
                  const struct ruby_image *image, const struct ruby_vm *vm, struct error *err)
{
    struct target target = {.is_ruby = true, .vm = vm->walker};
    target.native_space = native_adopt(recorder, tracked, image->bias);
    if (!sampler_set_target(recorder->sampler, tracked->serial, &target, err))
        return false;
    if (!vm->frames_checked && tracked->frameless_ns)
        tracked->frameless_ns = monotonic_ns();
    recorder->examiner.profiled_rubies++;
    begin_names(recorder, tracked, vm);
    tracked_set_state(recorder, tracked, TRACKED_RUBY);
    tracked_process(recorder, tracked);
    usage_step(recorder);
    announce(recorder, tracked, image->binary, vm);
    record_held(recorder, tracked);
    return true;
}

static bool fail_to_profile(struct error *err, const struct tracked *tracked)
{
    return fail_within(err, "cannot profile process %d, Ruby %s", tracked->pid, tracked->version);
}

static bool try_to_attach(struct recorder *recorder, struct tracked *tracked,
                          const struct ruby_image *image, struct error *err)
{
    if (!tracked->ruby_seen_ns) {
        tracked->ruby_seen_ns = recorder->now;
        recorder->examiner.met_ruby = true;
        memcpy(tracked->version, image->binary->version, sizeof(tracked->version));
        proc_memory_close(&tracked->memory);
        tracked->vm_file = image->file;
        if (!mapped_file_open_memory(image->file, tracked->pid, &tracked->memory, err))
            return err->code == ESRCH;
    }
    struct ruby_vm vm;
    uint64_t before = monotonic_ns();
    switch (ruby_attach(&vm, image, &tracked->memory.memory, err)) {
    case ATTACH_DONE:
        return adopt(recorder, tracked, image, &vm, err);
    case ATTACH_TOO_EARLY:
        tracked->frameless_ns = before;
        return true;
    default:
        tracked->doubted_ns = tracked->doubted_ns ? tracked->doubted_ns : before;
        return (image->binary->usable && before - tracked->doubted_ns < DOUBT_NS) ||
               fail_to_profile(err, tracked);
    }
}

static bool examine_once(struct recorder *recorder, struct tracked *tracked, struct error *err)
{
    struct ruby_image image;
    uint64_t before = monotonic_ns();
    tracked->maps_changed = false;
    bool fine = ruby_find_image(&recorder->examiner.binaries, tracked->pid, &image, err) ||
                err->code == ESRCH;
    if (fine && image.binary)
        fine = try_to_attach(recorder, tracked, &image, err);
    else if (!tracked->ruby_seen_ns)
        tracked->frameless_ns = before;
    if (!fine) {
        recorder->examiner.refused_ruby |= tracked->ruby_seen_ns != 0;
        leave_alone(recorder, tracked, TRACKED_REFUSED);
    }
    return fine;
}

bool examine(struct recorder *recorder, struct tracked *tracked, struct error *err)
{
    bool fine = examine_once(recorder, tracked, err);
    if (fine && tracked->state == TRACKED_EXAMINING && tracked->doubted_ns) {
        nanosleep(&(struct timespec){.tv_nsec = DOUBT_NS}, NULL);
        fine = examine_once(recorder, tracked, err);
    }
    tracked->was_running = tracked->state == TRACKED_RUBY;
    return fine;
}

/* Returns whether it stays on the list. */
static bool examine_if_due(struct recorder *recorder, struct tracked *tracked)
{
    struct error err;
    if (tracked->state == TRACKED_EXAMINING && !tracked->ended_ns &&
        (tracked->maps_changed || tracked->ruby_seen_ns) && !examine_once(recorder, tracked, &err))
        recorder_warn(recorder, "%s", err.message);
    if (tracked->state != TRACKED_EXAMINING)
        return false;
    if (tracked->ended_ns) {
        if (tracked->ruby_seen_ns)
            record_held(recorder, tracked);
        return false;
    }

    uint64_t age = recorder->now - tracked->born_ns;
    if (!tracked->ruby_seen_ns &&
        (age > PATIENCE_NS || tracked->held.count * recorder->period_ns > PATIENCE_CPU_NS)) {
        leave_alone(recorder, tracked, TRACKED_OTHER);
        return false;
    }
    recorder->examiner.hurried |= tracked->ruby_seen_ns
                                      ? recorder->now - tracked->ruby_seen_ns < START_HURRY_NS
                                      : age < EXEC_HURRY_NS;
    return true;
}

void examine_waiting(struct recorder *recorder)
{
    struct examiner *examiner = &recorder->examiner;
    size_t kept = 0;
    examiner->hurried = false;
    vec_for_each (serial, &examiner->waiting) {
        struct tracked *tracked = map_get(&recorder->tracked.by_serial, *serial);
        if (tracked && examine_if_due(recorder, tracked))
            examiner->waiting.items[kept++] = *serial;
    }
    examiner->waiting.count = kept;
}

void examine_after_flaw(struct recorder *recorder, struct tracked *tracked)
{
    struct error err;
    if (ruby_recheck(ruby_names_vm(&tracked->names), tracked_memory(recorder, tracked), &err))
        return;
    fail_to_profile(&err, tracked);
    recorder_warn(recorder, "%s", err.message);
    recorder->examiner.profiled_rubies -= !tracked->parent && recorder->examiner.profiled_rubies;
    recorder->examiner.refused_ruby = true;
    leave_alone(recorder, tracked, TRACKED_REFUSED);
}

void examine_hold_sample(struct recorder *recorder, struct tracked *tracked,
                         const struct sample_record *sample)
{
    struct held_sample held = {sample->time, sample->tid};
    if (tracked->state == TRACKED_RUBY) {
        if (!tracked->was_running)
            samples_add_early(recorder, tracked, &held);
    } else if (tracked->state == TRACKED_EXAMINING && tracked->held.count < MAX_HELD_SAMPLES) {
        vec_push(&tracked->held, held);
        if (tracked->ruby_seen_ns && tracked->held.count == MAX_HELD_SAMPLES)
            record_held(recorder, tracked);
    }
}

void examine_finish(struct recorder *recorder)
{
    map_for_each (slot, &recorder->tracked.by_serial) {
        struct tracked *tracked = slot->pointer;
        if (tracked->state == TRACKED_EXAMINING && tracked->ruby_seen_ns)
            record_held(recorder, tracked);
    }
}
