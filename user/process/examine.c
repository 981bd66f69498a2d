#include "process/examine.h"

#include <errno.h>

#include "base/clock.h"
#include "naming/namer.h"
#include "recorder/state.h"
#include "ruby/attach.h"

/*
 * No kernel event says that a VM has started, so a process is watched closely for a moment after an
 * exec, while ld.so maps its libraries, and then for as long as a VM may take to start.
 */
#define EXEC_HURRY_NS (20 * NS_PER_MS)
#define START_HURRY_NS (2 * NS_PER_S)

/* A process that has no Ruby by then is left alone, until it maps more code. */
#define EXAMINE_TIMEOUT_NS NS_PER_S
#define EXAMINE_CPU_LIMIT_NS (50 * NS_PER_MS)

/* A VM that is being taken apart fails the self-check too, but its process does not last this long.
 */
#define DOUBT_NS (60 * NS_PER_MS)

#define MAX_HELD_SAMPLES 1024

void examiner_deinit(struct examiner *examiner)
{
    ruby_binaries_deinit(&examiner->binaries);
    vec_deinit(&examiner->waiting);
}

void examine_again(struct recorder *recorder, struct followed_process *followed)
{
    followed->state = PROCESS_EXAMINING;
    followed->maps_changed = true;
    vec_push(&recorder->examiner.waiting, followed->serial);
}

void examine_after_mapping(struct recorder *recorder, struct followed_process *followed)
{
    if (followed->state == PROCESS_OTHER)
        examine_again(recorder, followed);
    followed->maps_changed = true;
}

static void record_held(struct recorder *recorder, struct followed_process *followed)
{
    vec_for_each (held, &followed->held)
        samples_add_early(recorder, followed, held);
    vec_deinit(&followed->held);
}

static void leave_alone(struct recorder *recorder, struct followed_process *followed,
                        enum process_state state)
{
    struct error ignored;
    sampler_set_target(recorder->sampler, followed->serial, &(struct target){0}, &ignored);
    followed_set_state(recorder, followed, state);
    vec_deinit(&followed->held);
    proc_memory_close(&followed->memory);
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

static void announce(struct recorder *recorder, const struct followed_process *followed,
                     struct ruby_binary *binary, const struct ruby_vm *vm)
{
    if (binary->announced)
        return;
    binary->announced = true;
    AUTO_FREE char *executable = proc_executable(followed->pid);
    recorder_tell(recorder, "profiling Ruby %s, %s (pid %d, layout: %s)", binary->version,
                  executable ? executable : "gone already", followed->pid, vm->layout.source);
    ruby_vm_shortcomings(vm, tell_shortcoming,
                         &(struct shortcoming_listener){recorder, binary->version});
}

/* A worker that was forked before we came has its VM where its parent has, and the same methods. */
static void begin_names(struct recorder *recorder, struct followed_process *followed,
                        const struct ruby_vm *vm)
{
    const struct followed_process *parent =
        map_get(&recorder->processes.by_pid, (uint64_t)proc_parent(followed->pid));
    const struct ruby_vm *its =
        parent && parent->state == PROCESS_RUBY ? ruby_names_vm(&parent->names) : NULL;
    if (its && its->address == vm->address && its->walker.gc.flags == vm->walker.gc.flags &&
        strcmp(parent->version, followed->version) == 0)
        ruby_names_init_fork(&followed->names, &parent->names);
    else
        ruby_names_init(&followed->names, vm);
}

static bool adopt(struct recorder *recorder, struct followed_process *followed,
                  const struct ruby_image *image, const struct ruby_vm *vm, struct error *err)
{
    struct target target = {.is_ruby = true, .vm = vm->walker};
    target.native_space = native_adopt(recorder, followed, image->bias);
    if (!sampler_set_target(recorder->sampler, followed->serial, &target, err))
        return false;
    if (!vm->frames_checked && followed->frameless_ns)
        followed->frameless_ns = monotonic_ns();
    recorder->examiner.profiled_rubies++;
    begin_names(recorder, followed, vm);
    followed_set_state(recorder, followed, PROCESS_RUBY);
    followed_profile_id(recorder, followed);
    usage_step(recorder);
    announce(recorder, followed, image->binary, vm);
    record_held(recorder, followed);
    return true;
}

static bool fail_to_profile(struct error *err, const struct followed_process *followed)
{
    return fail_within(err, "cannot profile process %d, Ruby %s", followed->pid, followed->version);
}

static bool try_to_attach(struct recorder *recorder, struct followed_process *followed,
                          const struct ruby_image *image, struct error *err)
{
    if (!followed->ruby_seen_ns) {
        followed->ruby_seen_ns = recorder->now;
        recorder->examiner.met_ruby = true;
        memcpy(followed->version, image->binary->version, sizeof(followed->version));
        proc_memory_close(&followed->memory);
        followed->vm_file = image->file;
        if (!mapped_file_open_memory(image->file, followed->pid, &followed->memory, err))
            return err->code == ESRCH;
    }
    struct ruby_vm vm;
    uint64_t before = monotonic_ns();
    switch (ruby_attach(&vm, image, &followed->memory.memory, err)) {
    case ATTACH_DONE:
        return adopt(recorder, followed, image, &vm, err);
    case ATTACH_TOO_EARLY:
        followed->frameless_ns = before;
        return true;
    default:
        followed->doubted_ns = followed->doubted_ns ? followed->doubted_ns : before;
        return (image->binary->usable && before - followed->doubted_ns < DOUBT_NS) ||
               fail_to_profile(err, followed);
    }
}

static bool examine_once(struct recorder *recorder, struct followed_process *followed,
                         struct error *err)
{
    struct ruby_image image;
    uint64_t before = monotonic_ns();
    followed->maps_changed = false;
    bool fine = ruby_find_image(&recorder->examiner.binaries, followed->pid, &image, err) ||
                err->code == ESRCH;
    if (fine && image.binary)
        fine = try_to_attach(recorder, followed, &image, err);
    else if (!followed->ruby_seen_ns)
        followed->frameless_ns = before;
    if (!fine) {
        recorder->examiner.refused_ruby |= followed->ruby_seen_ns != 0;
        leave_alone(recorder, followed, PROCESS_REFUSED);
    }
    return fine;
}

bool examine(struct recorder *recorder, struct followed_process *followed, struct error *err)
{
    bool fine = examine_once(recorder, followed, err);
    if (fine && followed->state == PROCESS_EXAMINING && followed->doubted_ns) {
        nanosleep(&(struct timespec){.tv_nsec = DOUBT_NS}, NULL);
        fine = examine_once(recorder, followed, err);
    }
    followed->was_running = followed->state == PROCESS_RUBY;
    return fine;
}

/* Returns whether it stays on the list. */
static bool examine_if_due(struct recorder *recorder, struct followed_process *followed)
{
    struct error err;
    if (followed->state == PROCESS_EXAMINING && !followed->ended_ns &&
        (followed->maps_changed || followed->ruby_seen_ns) &&
        !examine_once(recorder, followed, &err))
        recorder_warn(recorder, "%s", err.message);
    if (followed->state != PROCESS_EXAMINING)
        return false;
    if (followed->ended_ns) {
        if (followed->ruby_seen_ns)
            record_held(recorder, followed);
        return false;
    }

    uint64_t age = recorder->now - followed->born_ns;
    if (!followed->ruby_seen_ns &&
        (age > EXAMINE_TIMEOUT_NS ||
         followed->held.count * recorder->period_ns > EXAMINE_CPU_LIMIT_NS)) {
        leave_alone(recorder, followed, PROCESS_OTHER);
        return false;
    }
    recorder->examiner.hurried |= followed->ruby_seen_ns
                                      ? recorder->now - followed->ruby_seen_ns < START_HURRY_NS
                                      : age < EXEC_HURRY_NS;
    return true;
}

void examine_waiting(struct recorder *recorder)
{
    struct examiner *examiner = &recorder->examiner;
    size_t kept = 0;
    examiner->hurried = false;
    vec_for_each (serial, &examiner->waiting) {
        struct followed_process *followed = map_get(&recorder->processes.by_serial, *serial);
        if (followed && examine_if_due(recorder, followed))
            examiner->waiting.items[kept++] = *serial;
    }
    examiner->waiting.count = kept;
}

void examine_after_naming_failure(struct recorder *recorder, struct followed_process *followed)
{
    struct error err;
    if (ruby_recheck(ruby_names_vm(&followed->names), followed_memory(recorder, followed), &err))
        return;
    fail_to_profile(&err, followed);
    recorder_warn(recorder, "%s", err.message);
    recorder->examiner.profiled_rubies -= !followed->parent && recorder->examiner.profiled_rubies;
    recorder->examiner.refused_ruby = true;
    leave_alone(recorder, followed, PROCESS_REFUSED);
}

void examine_hold_sample(struct recorder *recorder, struct followed_process *followed,
                         const struct sample_record *sample)
{
    struct held_sample held = {sample->time, sample->tid};
    if (followed->state == PROCESS_RUBY) {
        if (!followed->was_running)
            samples_add_early(recorder, followed, &held);
    } else if (followed->state == PROCESS_EXAMINING && followed->held.count < MAX_HELD_SAMPLES) {
        vec_push(&followed->held, held);
        if (followed->ruby_seen_ns && followed->held.count == MAX_HELD_SAMPLES)
            record_held(recorder, followed);
    }
}

void examine_finish(struct recorder *recorder)
{
    map_for_each (slot, &recorder->processes.by_serial) {
        struct followed_process *followed = slot->pointer;
        if (followed->state == PROCESS_EXAMINING && followed->ruby_seen_ns)
            record_held(recorder, followed);
    }
}
