#include "process/examine.h"

#include <bpf/btf.h>
#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "process/description.h"
#include "process/memory.h"
#include "ruby/attach.h"

/*
 * No kernel event says that a VM has started, so a process is polled for a moment after an exec,
 * while ld.so maps its libraries, and then for as long as a VM may take to start.
 */
#define EXEC_POLL_NS (20 * NS_PER_MS)
#define START_POLL_NS (2 * NS_PER_S)

/* A process that has no Ruby by then is left alone, until it maps more code. */
#define TIMEOUT_NS NS_PER_S
#define TIMEOUT_CPU_NS (50 * NS_PER_MS)

/* A VM that is being torn down fails the self-check too, but its process does not last this long.
 */
#define RECHECK_NS (60 * NS_PER_MS)

/* A loader that is not stalled reads a mapping event within a quarter of a second. */
#define LATE_NS (750 * NS_PER_MS)

#define MAX_EARLY_SAMPLES 1024

bool examiner_init(struct examiner *examiner, struct process_table *table, uint64_t period_ns,
                   const char *btf_path, struct error *err)
{
    *examiner = (struct examiner){.table = table, .period_ns = period_ns};
    examiner->binaries.given = examiner->given_btf =
        btf_path ? layout_read_btf(btf_path, err) : NULL;
    return !btf_path || examiner->given_btf;
}

void examiner_deinit(struct examiner *examiner)
{
    ruby_binaries_deinit(&examiner->binaries);
    map_deinit(&examiner->ruby_mappings);
    btf__free(examiner->given_btf);
}

bool examiner_find_image(struct examiner *examiner, pid_t pid, struct ruby_image *image,
                         struct error *err)
{
    while (!ruby_find_image(&examiner->binaries, pid, image, err))
        if (!free_descriptors_after(examiner->table, err))
            return false;
    return true;
}

void examiner_prepare(struct examiner *examiner, pid_t pid)
{
    struct ruby_image image;
    struct error unused; /* examine() meets it again */
    examiner_find_image(examiner, pid, &image, &unused);
}

static void examine_again(struct followed_process *process)
{
    if (process->state == PROCESS_OTHER)
        followed_set_state(process, PROCESS_EXAMINING);
    process->examination.maps_changed = true;
}

/* The files of a process that has gone cannot be opened, so only their names are left to tell by.
 */
static bool is_named_like_ruby(const char *path)
{
    const char *name = basename(path);
    return text_starts_with(name, "libruby") ||
           (text_starts_with(name, "ruby") && !name[4 + strspn(name + 4, "0123456789.")]);
}

void examiner_take_mapping(struct examiner *examiner, pid_t pid, const struct mapping *mapping)
{
    if (!mapping) {
        map_for_each (slot, &examiner->table->by_pid)
            examine_again(slot->pointer);
        return;
    }
    struct followed_process *process = map_get(&examiner->table->by_pid, (uint64_t)pid);
    if (process && mapping->inode)
        examine_again(process);
    if (mapping->inode && is_named_like_ruby(mapping->path))
        map_put_number(&examiner->ruby_mappings, (uint64_t)pid, mapping->time);
}

void examiner_note_if_late(const struct examiner *examiner, pid_t pid)
{
    uint64_t mapped_ns = map_get_number(&examiner->ruby_mappings, (uint64_t)pid);
    if (mapped_ns && mapped_ns + LATE_NS < examiner->table->now)
        profile_note(examiner->table->profile, "a Ruby started while rbpf was stalled, and its "
                                               "first seconds or all of it are missing");
}

static void hand_over(struct followed_process *process, const struct early_sample *sample)
{
    const struct process_listener *listener = &process->table->listener;
    listener->early_sample(listener->context, process, sample,
                           sample->time < process->examination.frameless_ns);
}

/* With `is_lost`, they cannot be recorded. */
static void release_samples(struct followed_process *process, bool is_lost)
{
    struct examination *examination = &process->examination;
    const struct process_listener *listener = &process->table->listener;
    if (is_lost)
        examination->dropped_samples += examination->samples.count;
    else
        vec_for_each (sample, &examination->samples)
            hand_over(process, sample);
    if (examination->dropped_samples)
        listener->early_samples_lost(listener->context, examination->dropped_samples);
    vec_deinit(&examination->samples);
    examination->dropped_samples = 0;
}

/* Of a process that will not be examined again. Those of other programs are nobody's loss. */
static void settle_samples(struct followed_process *process)
{
    struct examination *examination = &process->examination;
    bool was_missed = process->ended_ns && examination->maps_ruby_name && examination->maps_changed;
    process->table->met_ruby |= was_missed;
    if (examination->ruby_seen_ns || was_missed)
        release_samples(process, !examination->ruby_seen_ns || process->state == PROCESS_REFUSED);
    vec_deinit(&examination->samples);
    examination->dropped_samples = 0;
}

void examiner_take_sample(struct followed_process *process, const struct sample_record *sample)
{
    struct examination *examination = &process->examination;
    struct early_sample early = {sample->time, sample->tid};
    if (process->state == PROCESS_RUBY && !process->was_running)
        hand_over(process, &early);
    if (process->state != PROCESS_EXAMINING)
        return;
    if (examination->samples.count < MAX_EARLY_SAMPLES)
        vec_push(&examination->samples, early);
    else
        examination->dropped_samples++;
    if (examination->ruby_seen_ns &&
        (process->ended_ns || examination->samples.count == MAX_EARLY_SAMPLES))
        release_samples(process, false);
}

/* If the sampler has no room to note that, the process's samples go on coming, and are dropped. */
static void leave_alone(struct followed_process *process, enum process_state state)
{
    struct error unused;
    struct sampler *sampler = process->table->sampler;
    sampler->ops->set_target(sampler, process->serial, &(struct target){0}, &unused);
    followed_set_state(process, state);
    settle_samples(process);
    followed_close_memory(process, state == PROCESS_REFUSED ? MEMORY_GONE : MEMORY_CLOSED);
}

static void refuse(struct followed_process *process, const struct error *err)
{
    free(process->refusal);
    process->refusal = xstrdup(err->message);
    process->table->refused_ruby |=
        process->state == PROCESS_RUBY || process->examination.ruby_seen_ns;
    leave_alone(process, PROCESS_REFUSED);
}

static void announce(const struct followed_process *process, struct ruby_binary *binary,
                     const struct ruby_vm *vm)
{
    if (binary->announced)
        return;
    binary->announced = true;
    AUTO_FREE char *executable = proc_executable(process->pid);
    process_table_tell(process->table, "profiling Ruby %s, %s (pid %d, layout: %s)",
                       binary->version, executable ? executable : "gone already", process->pid,
                       vm->layout.source);
    followed_warn_of_shortcomings(process);
}

/* A worker that was forked before we came has its VM where its parent has, and the same methods. */
static void begin_names(struct followed_process *process, const struct ruby_vm *vm)
{
    const struct followed_process *parent =
        map_get(&process->table->by_pid, (uint64_t)proc_parent(process->pid));
    const struct ruby_vm *its =
        parent && parent->state == PROCESS_RUBY ? ruby_names_vm(&parent->names) : NULL;
    if (its && its->address == vm->address && its->walker.gc.flags == vm->walker.gc.flags &&
        strcmp(parent->version, process->version) == 0)
        ruby_names_init_fork(&process->names, &parent->names);
    else
        ruby_names_init(&process->names, vm);
}

static bool adopt(struct followed_process *process, const struct ruby_image *image,
                  const struct ruby_vm *vm, struct error *err)
{
    struct process_table *table = process->table;
    const struct process_listener *listener = &table->listener;
    struct target target = {.is_ruby = true, .vm = vm->walker};
    target.native_space = listener->recognised(listener->context, process, image->bias);
    if (!table->sampler->ops->set_target(table->sampler, process->serial, &target, err))
        return false;
    uint64_t now = monotonic_ns();
    if (!vm->frames_checked && process->examination.frameless_ns)
        process->examination.frameless_ns = now;
    table->profiled_rubies++;
    begin_names(process, vm);
    followed_set_state(process, PROCESS_RUBY);
    followed_profile_id(process);
    listener->adopted(listener->context, process, NULL, now);
    announce(process, image->binary, vm);
    release_samples(process, false);
    return true;
}

static bool fail_to_profile(struct error *err, const struct followed_process *process)
{
    return fail_within(err, "cannot profile process %d, Ruby %s", process->pid, process->version);
}

static bool try_to_attach(struct followed_process *process, const struct ruby_image *image,
                          struct error *err)
{
    struct examination *examination = &process->examination;
    if (!examination->ruby_seen_ns) {
        examination->ruby_seen_ns = process->table->now;
        process->table->met_ruby = true;
        memcpy(process->version, image->binary->version, sizeof(process->version));
        process->vm_file = image->file;
    }
    if (!followed_open_memory(process, err))
        return err->code == ESRCH;
    struct ruby_vm vm;
    uint64_t before = monotonic_ns();
    switch (ruby_attach(&vm, image, &process->memory.memory, err)) {
    case ATTACH_DONE:
        return adopt(process, image, &vm, err);
    case ATTACH_TOO_EARLY:
        examination->frameless_ns = before;
        return true;
    default:
        examination->failed_ns = examination->failed_ns ?: before;
        return (image->binary->usable && before - examination->failed_ns < RECHECK_NS) ||
               fail_to_profile(err, process);
    }
}

static bool examine_once(struct examiner *examiner, struct followed_process *process,
                         struct error *err)
{
    struct examination *examination = &process->examination;
    struct ruby_image image;
    uint64_t before = monotonic_ns();
    bool fine = examiner_find_image(examiner, process->pid, &image, err) || err->code == ESRCH;
    /* What was read is of this program only if the pid still runs it. */
    if (!followed_is_current(process))
        return true;
    examination->maps_changed = false;
    if (fine && image.binary)
        fine = try_to_attach(process, &image, err);
    else if (!examination->ruby_seen_ns)
        examination->frameless_ns = before;
    if (!fine)
        refuse(process, err);
    return fine;
}

bool examine(struct examiner *examiner, struct followed_process *process, struct error *err)
{
    bool fine = examine_once(examiner, process, err);
    if (fine && process->state == PROCESS_EXAMINING && process->examination.failed_ns) {
        current_system->sleep(RECHECK_NS);
        fine = examine_once(examiner, process, err);
    }
    process->was_running = process->state == PROCESS_RUBY;
    return fine;
}

/* Returns whether it stays on the list. */
static bool examine_if_due(struct examiner *examiner, struct followed_process *process)
{
    struct examination *examination = &process->examination;
    struct error err;
    if (process->state != PROCESS_EXAMINING)
        return false;
    examination->maps_ruby_name |=
        map_get_number(&examiner->ruby_mappings, (uint64_t)process->pid) &&
        map_get(&examiner->table->by_pid, (uint64_t)process->pid) == process;
    examiner_note_if_late(examiner, process->pid);
    if (process->ended_ns) {
        settle_samples(process);
        return false;
    }
    if ((examination->maps_changed || examination->ruby_seen_ns) &&
        !examine_once(examiner, process, &err))
        process_table_warn(examiner->table, "%s", err.message);
    if (process->state != PROCESS_EXAMINING)
        return false;

    uint64_t now = examiner->table->now, age = now - process->known_ns;
    if (!examination->ruby_seen_ns && !examination->maps_changed &&
        (age > TIMEOUT_NS || examination->samples.count * examiner->period_ns > TIMEOUT_CPU_NS)) {
        leave_alone(process, PROCESS_OTHER);
        return false;
    }
    examiner->expects_start |= examination->ruby_seen_ns
                                   ? now - examination->ruby_seen_ns < START_POLL_NS
                                   : age < EXEC_POLL_NS;
    return true;
}

void examiner_step(struct examiner *examiner)
{
    struct process_table *table = examiner->table;
    size_t kept = 0;
    examiner->expects_start = false;
    vec_for_each (serial, &table->unexamined) {
        struct followed_process *process = map_get(&table->by_serial, *serial);
        if (process && examine_if_due(examiner, process))
            table->unexamined.items[kept++] = *serial;
    }
    table->unexamined.count = kept;
    map_deinit(&examiner->ruby_mappings);
}

void examine_after_naming_failure(struct followed_process *process)
{
    struct process_table *table = process->table;
    struct error err;
    if (ruby_recheck(ruby_names_vm(&process->names), followed_memory(process), &err))
        return;
    fail_to_profile(&err, process);
    process_table_warn(table, "%s", err.message);
    table->profiled_rubies -= !process->parent && table->profiled_rubies;
    refuse(process, &err);
}

void examiner_finish(struct examiner *examiner)
{
    map_for_each (slot, &examiner->table->by_serial) {
        struct followed_process *process = slot->pointer;
        if (process->state == PROCESS_EXAMINING)
            settle_samples(process);
    }
}
