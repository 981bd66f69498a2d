#include "process/examine.h"

#include <bpf/btf.h>
#include <errno.h>

#include "arch_machine.h"
#include "base/clock.h"
#include "process/description.h"
#include "process/memory.h"
#include "ruby/attach.h"
#include "ruby/tags.h"
#include "ruby/threads.h"

/*
 * No kernel event says that a VM has started, so a process is polled for a moment after an exec,
 * while ld.so maps its libraries, and then for as long as a VM may take to start.
 */
#define EXEC_POLL_NS (20 * NS_PER_MS)
#define START_POLL_NS (2 * NS_PER_S)

/* A process that has no Ruby by then is left alone, until it maps more code. */
#define TIMEOUT_NS NS_PER_S
#define TIMEOUT_CPU_NS (50 * NS_PER_MS)

/* A VM that is being torn down fails the self-check too, but has ended by this much later. */
#define RECHECK_NS (60 * NS_PER_MS)

/* A loader that is not held up finds a Ruby well within this. */
#define LATE_NS (200 * NS_PER_MS)

#define MAX_EARLY_SAMPLES 1024

bool examiner_init(struct examiner *examiner, struct process_table *table, uint64_t period_ns,
                   const char *btf_path, struct error *err)
{
    *examiner =
        (struct examiner){.table = table, .period_ns = period_ns, .binaries.in_background = true};
    examiner->binaries.given = examiner->given_btf =
        btf_path ? layout_read_btf(btf_path, err) : NULL;
    return !btf_path || examiner->given_btf;
}

void examiner_deinit(struct examiner *examiner)
{
    ruby_binaries_deinit(&examiner->binaries);
    ruby_mappings_deinit(&examiner->ruby_mappings);
    btf__free(examiner->given_btf);
}

bool examiner_find_image(struct examiner *examiner, pid_t pid, bool wait, struct ruby_image *image,
                         struct error *err)
{
    bool found;
    examiner->binaries.in_background = !wait;
    do
        found = ruby_find_image(&examiner->binaries, pid, image, err);
    while (!found && free_descriptors_after(examiner->table, err));
    examiner->binaries.in_background = true;
    return found;
}

void examiner_prepare(struct examiner *examiner, pid_t pid)
{
    struct ruby_image image;
    struct error unused; /* examine() meets it again */
    examiner_find_image(examiner, pid, true, &image, &unused);
}

static void examine_again(struct followed_process *process)
{
    if (process->state == PROCESS_OTHER)
        followed_set_state(process, PROCESS_EXAMINING);
    process->examination.maps_changed = true;
}

void examiner_take_mapping(struct examiner *examiner, pid_t pid, const struct mapping *mapping)
{
    ruby_mappings_add(&examiner->ruby_mappings, pid, mapping);
    if (!mapping) {
        map_for_each (slot, &examiner->table->by_pid)
            examine_again(slot->pointer);
        return;
    }
    struct followed_process *process = map_get(&examiner->table->by_pid, (uint64_t)pid);
    if (process && mapping->inode)
        examine_again(process);
}

void examiner_note_if_late(const struct examiner *examiner, uint64_t since_ns)
{
    if (since_ns && since_ns + LATE_NS < examiner->table->now)
        profile_note(examiner->table->profile,
                     "rbpf came late to a new process, as when it is stalled, so a Ruby may lack "
                     "its beginning or be missing");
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
    bool was_missed = process->ended_ns && examination->ruby_mapped_ns && examination->maps_changed;
    process->table->met_ruby |= was_missed;
    if (examination->ruby_seen_ns || was_missed)
        release_samples(process, !examination->ruby_seen_ns || process->state == PROCESS_REFUSED);
    vec_deinit(&examination->samples);
    examination->dropped_samples = 0;
}

void examiner_take_sample(struct followed_process *process, const struct sample_record *sample)
{
    struct examination *examination = &process->examination;
    struct early_sample early = {sample->time, sample->tid, sample->halvings};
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
    bool is_first = !binary->announced;
    binary->announced = true;
    AUTO_FREE char *executable = is_first ? proc_executable(process->pid) : NULL;
    if (is_first)
        process_table_tell(process->table, "profiling Ruby %s, %s (pid %d, layout: %s)",
                           binary->version, executable ? executable : "gone already", process->pid,
                           vm->layout.source);
    followed_note_shortcomings(process, is_first);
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

/* It may have run Ruby code from then on. */
static uint64_t unseen_since(const struct examination *examination)
{
    uint64_t since = examination->ruby_mapped_ns ?: examination->ruby_seen_ns;
    return since > examination->frameless_ns ? since : examination->frameless_ns;
}

static uint64_t end_of_early_samples(const struct examiner *examiner,
                                     const struct examination *examination)
{
    uint64_t since = unseen_since(examination), count = examination->dropped_samples;
    vec_for_each (sample, &examination->samples)
        count += (uint64_t)(sample->time > since) << sample->halvings;
    return since + count * examiner->period_ns;
}

static bool adopt(const struct examiner *examiner, struct followed_process *process,
                  const struct ruby_image *image, const struct ruby_vm *vm, struct error *err)
{
    struct process_table *table = process->table;
    const struct process_listener *listener = &table->listener;
    struct target target = {.is_ruby = true, .vm = vm->walker};
    target.first_thread_is_main =
        ARCH_THREAD_POINTER_LAGS &&
        ruby_main_thread_is_first(&(struct ruby){vm, &process->memory.memory}, process->pid);
    target.native_space = listener->recognised(listener->context, process, image->bias);
    if (!table->sampler->ops->set_target(table->sampler, process->serial, &target, err))
        return false;
    uint64_t now = monotonic_ns();
    if (!vm->frames_checked && process->examination.frameless_ns)
        process->examination.frameless_ns = now;
    uint64_t covered_ns = end_of_early_samples(examiner, &process->examination);
    examiner_note_if_late(examiner, unseen_since(&process->examination));
    table->profiled_rubies++;
    begin_names(process, vm);
    followed_set_state(process, PROCESS_RUBY);
    followed_profile_id(process);
    listener->adopted(listener->context, process, NULL, covered_ns < now ? covered_ns : now);
    announce(process, image->binary, vm);
    release_samples(process, false);
    return true;
}

static bool fail_to_profile(struct error *err, const struct followed_process *process)
{
    return fail_within(err, "cannot profile process %d, Ruby %s", process->pid, process->version);
}

static bool try_to_attach(const struct examiner *examiner, struct followed_process *process,
                          const struct ruby_image *image, struct error *err)
{
    struct examination *examination = &process->examination;
    uint64_t before = monotonic_ns();
    if (!examination->ruby_seen_ns) {
        examination->ruby_seen_ns = process->table->now;
        process->table->met_ruby = true;
        memcpy(process->version, image->binary->version, sizeof(process->version));
        process->vm_file = image->file;
        process->service.declared.environment = environment_of(image);
    }
    if (!followed_open_memory(process, err))
        return err->code == ESRCH;
    if (image->binary->job) {
        if (!ruby_has_started(image, &process->memory.memory))
            examination->frameless_ns = before;
        return true;
    }
    struct ruby_vm vm;
    switch (ruby_attach(&vm, image, &process->memory.memory, err)) {
    case ATTACH_DONE:
        ruby_check_tags(&vm, image, process->pid, &process->memory.memory);
        return adopt(examiner, process, image, &vm, err);
    case ATTACH_TOO_EARLY:
        examination->frameless_ns = before;
        return true;
    case ATTACH_TOO_LATE:
        examination->failed_ns = 0;
        return true;
    default:
        examination->failed_ns = examination->failed_ns ?: before;
        return (image->binary->usable && before - examination->failed_ns < RECHECK_NS) ||
               fail_to_profile(err, process);
    }
}

static bool examine_once(struct examiner *examiner, struct followed_process *process, bool wait,
                         struct error *err)
{
    struct examination *examination = &process->examination;
    struct ruby_image image;
    uint64_t before = monotonic_ns();
    bool fine =
        examiner_find_image(examiner, process->pid, wait, &image, err) || err->code == ESRCH;
    /* What was read is of this program only if the pid still runs it. */
    if (!followed_is_current(process))
        return true;
    examination->maps_changed = false;
    if (fine && image.binary)
        fine = try_to_attach(examiner, process, &image, err);
    else if (!examination->ruby_seen_ns)
        examination->frameless_ns = before;
    if (!fine)
        refuse(process, err);
    return fine;
}

bool examine(struct examiner *examiner, struct followed_process *process, struct error *err)
{
    bool fine = examine_once(examiner, process, true, err);
    if (fine && process->state == PROCESS_EXAMINING && process->examination.failed_ns) {
        current_system->sleep(RECHECK_NS);
        fine = examine_once(examiner, process, true, err);
    }
    process->was_running = process->state == PROCESS_RUBY;
    return fine;
}

/* A fork has what its parent had mapped. */
static void find_ruby_mapping(const struct examiner *examiner, struct followed_process *process)
{
    struct examination *examination = &process->examination;
    const struct followed_process *parent = map_get(&examiner->table->by_serial, process->parent);
    if (!examination->ruby_mapped_ns)
        examination->ruby_mapped_ns = ruby_mappings_of_process(&examiner->ruby_mappings, process);
    if (!examination->ruby_mapped_ns && parent &&
        (parent->examination.ruby_mapped_ns || parent->examination.ruby_seen_ns))
        examination->ruby_mapped_ns = process->start_time;
    /* Whatever it is, it may have been Ruby from the start. */
    if (!examination->ruby_mapped_ns && examiner->ruby_mappings.is_incomplete &&
        process->known_ns == examiner->table->now)
        examiner_note_if_late(examiner, process->start_time);
}

/* Returns whether it stays on the list. */
static bool examine_if_due(struct examiner *examiner, struct followed_process *process)
{
    struct examination *examination = &process->examination;
    struct error err;
    if (process->state != PROCESS_EXAMINING)
        return false;
    find_ruby_mapping(examiner, process);
    if (process->ended_ns) {
        /* The next program's mapping can be read a step before its exec. */
        if (examination->ruby_mapped_ns > process->end_time)
            examination->ruby_mapped_ns = 0;
        if (examination->ruby_mapped_ns || examination->ruby_seen_ns)
            examiner_note_if_late(examiner, unseen_since(examination));
        settle_samples(process);
        return false;
    }
    if ((examination->maps_changed || examination->ruby_seen_ns) &&
        !examine_once(examiner, process, false, &err))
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
    ruby_mappings_deinit(&examiner->ruby_mappings);
}

void examine_after_naming_failure(struct followed_process *process)
{
    struct process_table *table = process->table;
    struct error err;
    const struct ruby_vm *vm = ruby_names_vm(&process->names);
    if (ruby_recheck(vm, followed_memory(process), &err))
        return;
    current_system->sleep(RECHECK_NS);
    if (ruby_recheck(vm, followed_memory(process), &err))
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
