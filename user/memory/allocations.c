#include "memory/allocations.h"

#include <sys/prctl.h>

#include "base/clock.h"
#include "memory/family.h"
#include "process/memory.h"
#include "ruby/gc_counts.h"

/* Of all processes together, and of each. */
#define MAX_OLD_SURVIVORS 65536
#define MAX_OLD_OF_ONE 4096
#define MIN_OLD_OF_ONE 256

/* A VM that has allocated this many objects has had a page in its cache. */
#define MAX_OBJECTS_UNFOUND 50000000

#define RATE_IN_DETAIL 20000

struct allocations {
    struct process_table *processes;
    struct namer *namer;
    struct sample_sink *sink;
    struct allocation_options options;
    bool has_breakpoints;
    enum allocation_detail detail;
    uint64_t trap_ns;
    uint32_t halvings; /* of that rate, and of the timers' */
    struct map by_serial;
    VEC(struct family *) families;
    uint64_t closed_ns; /* when the windows that were due were closed, in this step */
    uint64_t taken;
};

struct allocations *allocations_create(struct process_table *processes, struct namer *namer,
                                       struct sample_sink *sink, struct allocation_options options,
                                       struct error *err)
{
    struct sampler *sampler = processes->sampler;
    uint64_t trap_ns = 0;
    bool has_breakpoints = sampler->ops->allocations->probe(sampler, &trap_ns, err);
    if (!has_breakpoints && !options.may_lack_stacks) {
        fail_within(err, "cannot sample allocations");
        fail_advise(err, "'rbpf heap' and --mode faults need none");
        return NULL;
    }
    prctl(PR_SET_TIMERSLACK, 1); /* the default of 50 us is a fifth of a window */
    struct allocations *allocations = xmalloc(sizeof(*allocations));
    *allocations =
        (struct allocations){processes, namer, sink, options, has_breakpoints, .trap_ns = trap_ns};
    return allocations;
}

static void destroy_member(struct member_process *member)
{
    member_weigh(member, 0);
    scaling_deinit(&member->scaling);
    survivors_deinit(&member->survivors);
    retained_deinit(&member->retained);
    vec_deinit(&member->unweighed);
    map_deinit(&member->caches);
    free(member);
}

void allocations_destroy(struct allocations *allocations)
{
    if (!allocations)
        return;
    map_for_each (slot, &allocations->by_serial)
        destroy_member(slot->pointer);
    map_deinit(&allocations->by_serial);
    vec_for_each (family, &allocations->families)
        family_destroy(*family);
    vec_deinit(&allocations->families);
    free(allocations);
}

static uint32_t present_rate(const struct allocations *allocations)
{
    return allocations->detail ? RATE_IN_DETAIL : allocations->options.rate >> allocations->halvings ?: 1;
}

void allocations_lower_rate(struct allocations *allocations, uint32_t halvings)
{
    allocations->halvings = halvings;
    vec_for_each (family, &allocations->families)
        (*family)->windows.rate = present_rate(allocations);
}

bool allocations_set_detail(struct allocations *allocations, enum allocation_detail detail)
{
    allocations->detail = detail;
    return allocations->has_breakpoints;
}

static void set_allocator(const struct member_process *member, const struct allocator *allocator)
{
    struct sampler *sampler = member->process->table->sampler;
    sampler->ops->allocations->set_allocator(sampler, member->process->serial, allocator);
}

static void leave_family(struct allocations *allocations, struct member_process *member)
{
    if (!member->family)
        return;
    member_weigh(member, monotonic_ns());
    allocations->taken += scaling_step(&member->scaling, SCALE_SAMPLES);
    family_leave(member);
}

/* Its objects are still counted, as unattributed. */
static void give_up(struct allocations *allocations, struct member_process *member,
                    const struct error *why)
{
    leave_family(allocations, member);
    set_allocator(member, &(struct allocator){0});
    member->has_failed = true;
    process_table_warn(allocations->processes, "cannot sample the allocations of process %d: %s",
                       member->process->pid, why->message);
}

static void give_up_family(struct allocations *allocations, const struct family *family,
                           const struct error *why)
{
    while (family->members.count)
        give_up(allocations, family->members.items[0], why);
}

static void read_counts(struct member_process *member)
{
    const struct ruby ruby = followed_ruby(member->process);
    struct allocated counts;
    if (ruby_count_allocated(
            &ruby, member->family ? &member->family->allocator : &(struct allocator){0}, &counts))
        scaling_take_counts(&member->scaling, &counts);
}

static void look_at_survivors(const struct allocations *allocations, struct member_process *member)
{
    size_t most = MAX_OLD_SURVIVORS / (allocations->by_serial.count ?: 1);
    most = most > MAX_OLD_OF_ONE ? MAX_OLD_OF_ONE : most < MIN_OLD_OF_ONE ? MIN_OLD_OF_ONE : most;
    member->has_marked = false;
    survivors_look(&member->survivors, most);
    if (member->survivors.has_compacted)
        scaling_expect_moves(&member->scaling);
}

/* In this order, so that a compaction whose moves are in the counts is known. */
static void prepare_scaling(const struct allocations *allocations, struct member_process *member)
{
    read_counts(member);
    if (member->family)
        look_at_survivors(allocations, member);
}

/* It is not found from a GC until the next allocation, so only a lasting failure is one. */
static void keep_seeking(struct allocations *allocations, struct member_process *member)
{
    read_counts(member);
    uint64_t counted = allocated_total(&member->scaling.counted);
    member->counted_at_first = member->counted_at_first ?: counted;
    struct error err;
    const struct ruby_vm *vm = ruby_names_vm(&member->process->names);
    if (ruby_heap_is_readable(vm, &err)) {
        if (vm->walker.gc.allocated && counted - member->counted_at_first <= MAX_OBJECTS_UNFOUND)
            return;
        fail(&err, "its allocator fails the self-check");
    }
    give_up(allocations, member, &err);
}

static void try_to_begin(struct allocations *allocations, struct member_process *member)
{
    const struct ruby ruby = followed_ruby(member->process);
    struct heap_format *heap = &member->survivors.heap;
    struct allocator allocator;
    struct error err;
    if (!ruby_find_heap_format(&ruby, heap, &err) ||
        !ruby_find_allocator(&ruby, heap, &allocator)) {
        keep_seeking(allocations, member);
        return;
    }
    struct family *family =
        family_create(allocations->processes->sampler, ruby.vm, &allocator,
                      present_rate(allocations), allocations->detail == DETAIL_OF_OBJECTS);
    vec_push(&allocations->families, family);
    if (!family_join(family, member, NULL, &err)) {
        read_counts(member);
        give_up(allocations, member, &err);
        return;
    }
    look_at_survivors(allocations, member);
    family_open_window(family);
    read_counts(member);
    scaling_skip_to_now(&member->scaling);
}

void allocations_add_process(struct allocations *allocations, struct followed_process *process,
                             const struct followed_process *parent)
{
    struct member_process *member = xmalloc(sizeof(*member));
    *member = (struct member_process){
        .process = process,
        .retained = {.reported_ns = allocations->processes->now},
        .scaling = {process, allocations->sink,
                    .omits_unattributed = allocations->options.has_filter},
        .survivors = {.process = process, .sink = allocations->sink},
    };
    map_put(&allocations->by_serial, process->serial, member);
    if (process->began_with_exec)
        scaling_take_counts(&member->scaling, &(struct allocated){0});

    const struct member_process *forker =
        parent ? map_get(&allocations->by_serial, parent->serial) : NULL;
    struct error err;
    if (forker && forker->family) {
        member->survivors.heap = forker->survivors.heap;
        if (!family_join(forker->family, member, forker, &err))
            give_up(allocations, member, &err);
    } else if (forker && forker->has_failed) {
        member->has_failed = true;
    } else if (!allocations->has_breakpoints) {
        member->has_failed = true;
        profile_note(allocations->sink->profile,
                     "objects have no stacks, as this machine has no hardware breakpoints");
    } else {
        set_allocator(member, &(struct allocator){.is_wanted = true});
        if (!parent)
            try_to_begin(allocations, member);
    }
}

bool allocations_check(const struct allocations *allocations, struct error *err)
{
    map_for_each (slot, &allocations->by_serial)
        if (!((const struct member_process *)slot->pointer)->has_failed)
            return true;
    return !allocations->by_serial.count || fail(err, "no allocations can be sampled");
}

static void complete(struct allocations *allocations, struct member_process *member)
{
    member_weigh(member, monotonic_ns());
    allocations->taken += scaling_step(&member->scaling, SCALE_ALL);
    retained_report(&member->retained, &member->survivors);
}

/* A fork that only runs another program is no process of the profile. */
void allocations_end_process(struct allocations *allocations, struct followed_process *process)
{
    struct member_process *member = map_remove(&allocations->by_serial, process->serial);
    if (!member)
        return;
    if (process->profile_id || !followed_only_spawned(process))
        complete(allocations, member);
    if (member->family)
        family_leave(member);
    destroy_member(member);
}

/* Whether it is to be a sample. */
static bool take_trap(struct member_process *member, const struct refill *refill)
{
    struct family *family = member->family;
    if (refill->is_draw)
        return true;
    if (family->learns && !breakpoints_have_instruction(&family->breakpoints, refill->instruction))
        family->new_instruction = refill->instruction;
    if (!refill->slot)
        return false;
    family->windows.traps++;
    return member_refill_is_fair(member, refill);
}

static void take_refill(struct allocations *allocations, struct member_process *member,
                        const struct sample_record *record)
{
    const struct refill *refill = &record->refill;
    member->has_run = true;
    member->stalled_ns += refill->cost_ns + allocations->trap_ns;
    if (!take_trap(member, refill))
        return;

    struct allocation *allocation = xmalloc(sizeof(*allocation));
    *allocation =
        (struct allocation){.time = record->time,
                            .slot = refill->slot,
                            .estimate = refill->is_draw ? OBJECTS_PER_DRAW : refill->free_slots,
                            .markings = refill->markings,
                            .pool = refill->pool,
                            .is_held = true};
    namer_name(allocations->namer, member->process, NULL, record, sample_values(record),
               &allocation->named);
    vec_push(&member->unweighed, allocation);
    if (allocation->named.context && allocation->slot)
        survivors_follow(&member->survivors, allocation);
}

static void take_counts(struct allocations *allocations, struct member_process *member,
                        const struct allocated_record *record)
{
    if (member->scaling.has_begun || record->moment == COUNTED_AT_FORK)
        scaling_take_counts(&member->scaling, &record->allocated);
    if (record->moment != COUNTED_AT_TICK)
        return;
    member->has_run = true;
    member->has_marked |= record->has_marked;
    if (!member->family)
        return;
    member->family->windows.cpu_ns += allocations->sink->period_ns << allocations->halvings;
    struct error err;
    if (record->is_missing &&
        !fail(&err, "this build of Ruby refills its pages in a way that rbpf cannot read"))
        give_up_family(allocations, member->family, &err);
}

void allocations_take_record(struct allocations *allocations, const struct record_header *record)
{
    struct member_process *member = map_get(&allocations->by_serial, record->serial);
    if (!member || member->process->state != PROCESS_RUBY)
        return;
    if (record->kind == RECORD_ALLOCATED)
        take_counts(allocations, member, (const struct allocated_record *)record);
    else if (record->kind == RECORD_OBJECT)
        survivors_take_object(&member->survivors, (const struct object_record *)record);
    else if (member->family)
        take_refill(allocations, member, (const struct sample_record *)record);
}

uint64_t allocations_before_wait(struct allocations *allocations, uint64_t timeout_ns)
{
    uint64_t now = monotonic_ns(), due_ns = UINT64_MAX;
    vec_for_each (each, &allocations->families) {
        struct family *family = *each;
        if (!family->windows.opened_ns && now >= family->windows.opens_ns)
            family_open_window(family);
        uint64_t window_ns = windows_due_ns(&family->windows);
        due_ns = window_ns < due_ns ? window_ns : due_ns;
        vec_for_each (member, &family->members) {
            uint64_t look_ns = survivors_due_ns(&(*member)->survivors);
            due_ns = look_ns < due_ns ? look_ns : due_ns;
        }
    }
    return shorten_timeout(timeout_ns, due_ns);
}

static bool window_is_over(const struct family *family, uint64_t now)
{
    return family->windows.opened_ns && now >= windows_due_ns(&family->windows);
}

void allocations_after_wait(struct allocations *allocations)
{
    uint64_t now = allocations->closed_ns = monotonic_ns();
    vec_for_each (family, &allocations->families)
        if (window_is_over(*family, now))
            family_close_window(*family);
}

static void end_window(struct allocations *allocations, struct family *family, uint64_t now)
{
    vec_for_each (each, &family->members) {
        struct member_process *member = *each;
        if (member->unweighed.count)
            look_at_survivors(allocations, member);
        member_weigh(member, now);
        if (!scaling_is_ripe(&member->scaling))
            continue;
        prepare_scaling(allocations, member);
        allocations->taken += scaling_step(&member->scaling, SCALE_IF_RIPE);
    }
    windows_plan(&family->windows, now, breakpoints_switch_ns(&family->breakpoints));
    if (family->windows.slots > 1)
        family_close_window(family);
}

/* An outdated window that is open is closed here, and ends in the next step, after its drain. */
static void step_family(struct allocations *allocations, struct family *family)
{
    struct windows *windows = &family->windows;
    struct error err;
    if (family->new_instruction && !family_learn(family, &err)) {
        give_up_family(allocations, family, &err);
        return;
    }
    if (window_is_over(family, allocations->closed_ns) ||
        (windows_are_outdated(windows) && (!windows->opened_ns || windows->slots == 1)))
        end_window(allocations, family, allocations->closed_ns);
    else if (windows_are_outdated(windows))
        windows->length_ns = allocations->closed_ns - windows->opened_ns;
}

static void step_member(struct allocations *allocations, struct member_process *member)
{
    uint64_t now = allocations->processes->now;
    /* One that has been refused sends no samples, so nothing would limit its traps. */
    if (member->process->state != PROCESS_RUBY) {
        leave_family(allocations, member);
        return;
    }
    if (!member->family) {
        if (member->has_failed)
            scaling_step(&member->scaling, SCALE_IF_RIPE);
        else if (member->has_run)
            try_to_begin(allocations, member);
        member->has_run &= member->family != NULL;
        return;
    }
    if (member->has_marked || now >= survivors_due_ns(&member->survivors))
        look_at_survivors(allocations, member);
    if (retained_is_due(&member->retained, &member->survivors))
        retained_report(&member->retained, &member->survivors);
}

void allocations_step(struct allocations *allocations)
{
    vec_for_each (family, &allocations->families)
        step_family(allocations, *family);
    map_for_each (slot, &allocations->by_serial)
        step_member(allocations, slot->pointer);

    size_t kept = 0;
    vec_for_each (family, &allocations->families) {
        if ((*family)->members.count)
            allocations->families.items[kept++] = *family;
        else
            family_destroy(*family);
    }
    allocations->families.count = kept;
}

void allocations_stop(struct allocations *allocations)
{
    vec_for_each (family, &allocations->families)
        breakpoints_switch(&(*family)->breakpoints, false, false);
}

/* An open window goes on as a new one. */
static void end_open_windows(struct allocations *allocations)
{
    uint64_t now = monotonic_ns();
    vec_for_each (family, &allocations->families) {
        if (!(*family)->windows.opened_ns)
            continue;
        family_close_window(*family);
        end_window(allocations, *family, now);
    }
}

void allocations_release_tables(struct allocations *allocations)
{
    end_open_windows(allocations);
    map_for_each (slot, &allocations->by_serial) {
        struct member_process *member = slot->pointer;
        member_weigh(member, 0);
        prepare_scaling(allocations, member);
        allocations->taken += scaling_step(&member->scaling, SCALE_SAMPLES);
        retained_set_aside(&member->retained, &member->survivors);
    }
}

void allocations_end_profile(struct allocations *allocations)
{
    end_open_windows(allocations);
    map_for_each (slot, &allocations->by_serial) {
        prepare_scaling(allocations, slot->pointer);
        complete(allocations, slot->pointer);
    }
}

uint64_t allocations_taken(const struct allocations *allocations)
{
    return allocations->taken;
}
