/*
 * The program behind the breakpoints on the allocator's refill. It runs within the allocation that
 * found no free slot, just after the new page was stored, so the stack is that allocation's own.
 */
#pragma once

#include "arch_machine.h"
#include "gc_watch.h"
#include "sample_steps.h"

WALK_INLINE __u64 cache_of(const struct vm *vm, const struct allocator *allocator, __u64 ec)
{
    if (!vm->thread.ractor)
        return allocator->main_cache;
    __u64 ractor = walk_read_pointer(walk_read_pointer(ec + vm->ec.thread) + vm->thread.ractor);
    __u64 cache = ractor + allocator->ractor_cache;
    return allocator->cache_offset ? walk_read_pointer(cache) + allocator->cache_offset : cache;
}

/*
 * The new page still has the free slots that the cache is about to take over. So has a page in use
 * whose objects were finalized meanwhile, but then the cache has a list of its own.
 */
WALK_INLINE bool is_being_refilled(const struct ruby_reader *reader,
                                   const struct allocator *allocator, __u32 pool,
                                   struct refill *refill)
{
    __u64 page = cache_page(reader, allocator, pool);
    __u16 free_slots = page ? walk_read_word(page + allocator->page_free_slots) : 0;
    __u64 slot = free_slots ? walk_read_word(page + allocator->page_free_list) : 0;
    __u64 taken_over = cache_free_list(reader, allocator, pool);
    if (!free_slots || (slot ? taken_over && taken_over != slot : !taken_over))
        return false;
    refill->slot = slot ?: taken_over;
    refill->free_slots = free_slots;
    refill->pool = pool;
    return true;
}

/* The main Ractor's pool whose list of free slots begins at `address`, or GC_POOLS. */
WALK_INLINE __u32 pool_with_list(const struct allocator *allocator, __u64 address)
{
    __u64 offset = address - (allocator->main_cache - allocator->list_distance);
    __u64 stride = allocator->stride ?: 1;
    return offset % stride == 0 && offset / stride < allocator->pools ? offset / stride : GC_POOLS;
}

/* The page is not in the cache yet, so all that this trap tells is where to put a breakpoint. */
WALK_INLINE void send_coming_store(struct scratch *scratch, const struct target *target,
                                   __u64 store)
{
    scratch->sample.refill = (struct refill){.instruction = store + ARCH_STORE_AHEAD_OF_WATCHPOINT};
    send_sample(scratch, target->allocator.wakes_at_refill);
}

/*
 * Begins the sample, and returns the thread's execution context; or zero if none is to be taken.
 * `address` is that of the breakpoint.
 */
WALK_FUNCTION __u64 begin_refill(walk_state cpu, __u32 pid, __u64 instruction, __u64 address)
{
    __u64 now = bpf_ktime_get_ns();
    struct followed *process = bpf_map_lookup_elem(&followed, &pid);
    struct scratch *scratch = scratch_of(cpu);
    if (!process || !scratch)
        return 0;
    struct record_header header = {RECORD_REFILL, generation, pid, process->serial};
    const struct target *target = bpf_map_lookup_elem(&targets, &header.serial);
    if (!target || !target->allocator.main_cache)
        return 0;
    __u32 drawn_pool = pool_with_list(&target->allocator, address);
    bool is_draw = drawn_pool < GC_POOLS;
    if (is_draw && bpf_get_prandom_u32() % OBJECTS_PER_DRAW)
        return 0;
    struct gc_watch *watch = &process->gc;
    struct ruby_reader *reader = &scratch->ruby.reader;
    struct refill *refill = &scratch->sample.refill;
    begin_sample(&scratch->sample, header, now, current_thread_id());
    begin_ruby_sample(scratch, target);

    struct gc_reading gc = {0};
    if (!ruby_read_gc_runs(reader, &gc))
        return 0;
    /* The collector stores to the same word, to take the page back just before it sweeps. */
    enum activity activity = gc_activity(&reader->vm.gc, gc.flags);
    if (activity == ACTIVITY_GC_SWEEP)
        send_last_object(watch, &header, gc_markings(&gc) - 1);
    if (activity != ACTIVITY_RUNNING)
        return 0;
    *refill = (struct refill){.pool = drawn_pool, .is_draw = is_draw};
    scratch->followed_since = process->since_ns;
    scratch->is_awaited = target->allocator.wakes_at_refill;
    if (is_draw)
        return current_ec(cpu, target);
    if (ARCH_STORE_AHEAD_OF_WATCHPOINT && address != instruction) {
        send_coming_store(scratch, target, instruction);
        return 0;
    }
    __u64 ec = current_ec(cpu, target);
    refill->cache = cache_of(&reader->vm, &target->allocator, ec);
    __u32 found = 0;
    if (ruby_load_cache(reader, &target->allocator, refill->cache)) {
        WALK_LOOP
        for (__u32 pool = 0; pool < GC_POOLS; pool++)
            found += is_being_refilled(reader, &target->allocator, pool, refill);
    }
    watch->misses = found ? 0 : watch->misses + 1;
    refill->markings = gc_markings(&gc);
    /* Two breakpoints may trap at one refill. */
    if (found != 1 ||
        (refill->slot == watch->last_slot && refill->markings == watch->last_markings))
        return 0;
    refill->pools_in_use = cache_pools_in_use(reader, &target->allocator);
    refill->instruction = instruction;

    send_last_object(watch, &header, refill->markings);
    watch->last_slot = refill->slot;
    watch->last_markings = refill->markings;
    watch->awaits_object = true;
    return ec;
}

SEC("perf_event")
int on_refill(struct bpf_perf_event_data *context)
{
    walk_state cpu = bpf_get_smp_processor_id();
    __u64 instruction = task_instruction(&context->regs);
    __u64 ec = begin_refill(cpu, current_process_id(), instruction, context->addr);
    struct scratch *scratch = ec ? scratch_of(cpu) : NULL;
    if (!scratch)
        return 0;
    struct sample_record *sample = &scratch->sample;
    sample->failure = sample_ruby(cpu, ec);
    sample->refill.cost_ns = bpf_ktime_get_ns() - sample->time;
    COUNT(interrupts);
    count_busy(sample->time);
    bool urgent =
        names_are_due(&scratch->ruby, sample->time, scratch->followed_since) || scratch->is_awaited;
    if (!scratch->ring_full && send_sample(scratch, urgent))
        return 0;
    if (config.sampled == SAMPLED_ALLOCATIONS)
        COUNT_IN(sample->header.generation, ring_full);
    else
        COUNT_IN(sample->header.generation, refills_lost);
    return 0;
}
