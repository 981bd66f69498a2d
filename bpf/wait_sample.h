/*
 * Takes a sample of a thread as it leaves its CPU to sleep. Interrupts are off meanwhile, so no
 * timer's sample can come in between, and both use the same working memory.
 */
#pragma once

#include "sample_steps.h"
#include "site_share.h"
#include "task_states.h"
#include "wait_object.h"

#define KERNEL_UNINTERRUPTIBLE 0x2

#define KNOWN_THREADS 4096

/* A site may send 1,000 waits at once, and then 500 a second. */
#define WAIT_BURST 1000
#define WAIT_INTERVAL_NS 2000000

/* By tid: up to 2.7, the thread that a task was last found to run, which saves a long search. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, KNOWN_THREADS);
    __type(key, __u32);
    __type(value, __u64);
} known_threads SEC(".maps");

WALK_INLINE __u64 find_sleepers_ec(walk_state cpu, struct ruby_reader *reader,
                                   const struct target *target, __u32 tid)
{
    const struct vm *vm = &target->vm;
    if (vm->ec_source != EC_IN_GLOBAL)
        return current_ec(cpu, target);
    __u64 pointer = task_thread_pointer(current_task());
    __u32 index = tid % KNOWN_THREADS;
    __u64 *known = bpf_map_lookup_elem(&known_threads, &index);
    if (!known)
        return 0;
    __u64 thread = *known, ec = walk_read_word(thread + vm->thread.ec);
    if (tls_is_of_pthread(pointer, walk_read_word(thread + vm->thread.pthread)) &&
        walk_read_word(ec + vm->ec.thread) == thread && walk_read_word(ec + vm->ec.cfp))
        return ec;
    reader->vm = *vm;
    ec = current_ec(cpu, target);
    *known = walk_read_word(ec + vm->ec.thread);
    return ec;
}

/* A fiber contains its execution context, so the waiter's own fiber shows where. */
WALK_INLINE __u64 mutex_holder(const struct vm *vm, __u64 mutex, __u64 ec)
{
    __u64 holder =
        walk_read_word(walk_read_pointer(mutex + vm->wait.data_pointer) + vm->wait.mutex_holder);
    if (!holder || !vm->wait.holder_is_fiber)
        return holder;
    return walk_read_word(holder + (ec - walk_read_word(ec + vm->wait.ec_fiber)) + vm->ec.thread);
}

WALK_INLINE __u32 flag_if(bool condition, enum wait_flag flag)
{
    return condition ? flag : 0;
}

/* The thread must be loaded. */
WALK_FUNCTION int thread_flags(walk_state cpu, __u64 thread)
{
    struct ruby_reader *reader = ruby_reader_of(cpu);
    if (!reader)
        return 0;
    const struct vm *vm = &reader->vm;
    __u64 next = ruby_word(reader, vm->wait.gvl_node);
    __u64 status = ruby_thread_status(vm, ruby_word(reader, vm->wait.status));
    __u64 scheduler = vm->wait.scheduler ? ruby_word(reader, vm->wait.scheduler) : 0;
    return flag_if(next && next != thread + vm->wait.gvl_node, WAIT_IS_QUEUED) |
           flag_if(status != CRUBY_THREAD_RUNNABLE, WAIT_IS_STOPPED) |
           flag_if(status == CRUBY_THREAD_STOPPED_FOREVER, WAIT_IS_UNTIMED) |
           flag_if(ruby_word(reader, vm->wait.blocking), WAIT_IS_BLOCKING) |
           flag_if(vm->wait.coroutine && ruby_word(reader, vm->wait.coroutine), WAIT_IS_COROUTINE) |
           flag_if(ruby_is_object(scheduler), WAIT_HAS_SCHEDULER);
}

/* Adds what the VM says of the wait to the sample. */
WALK_FUNCTION int read_thread_facts(walk_state cpu, __u64 ec)
{
    struct scratch *scratch = scratch_of(cpu);
    if (!scratch)
        return 0;
    struct ruby_reader *reader = &scratch->ruby.reader;
    const struct vm *vm = &reader->vm;
    struct wait_facts *wait = &scratch->sample.wait;
    __u64 thread = scratch->sample.thread;
    if (!ruby_load(reader, thread, vm->wait.size))
        return 0;
    __u64 ractor = vm->thread.ractor ? ruby_word(reader, vm->thread.ractor) : 0;
    __u64 mutex = ruby_word(reader, vm->wait.mutex);
    wait->flags |= thread_flags(cpu, thread);
    wait->holder = walk_read_word(ractor + vm->gvl_owner);
    if (wait->holder == thread) {
        __u64 locker = vm->lock_owner ? walk_read_word(vm->lock_owner) : 0;
        wait->flags |= WAIT_OWNS_GVL | flag_if(locker && locker != ractor, WAIT_BEHIND_VM_LOCK);
        wait->holder = 0;
    } else if (mutex && !(wait->flags & WAIT_IS_QUEUED)) {
        wait->flags |= WAIT_FOR_MUTEX;
        wait->holder = mutex_holder(vm, mutex, ec);
    }
    return 0;
}

WALK_FUNCTION int read_task_facts(walk_state cpu, __u32 state)
{
    struct scratch *scratch = scratch_of(cpu);
    struct wait_scratch *waiting = own_wait_scratch();
    if (!scratch || !waiting)
        return 0;
    if (is_incidental(&waiting->call, state & KERNEL_UNINTERRUPTIBLE)) {
        scratch->sample.wait.flags |= WAIT_IS_INCIDENTAL;
        return 0;
    }
    find_wait_object(waiting, &scratch->sample);
    find_youngest_child(&scratch->sample.wait);
    scratch->sample.wait.call = number_of_call(&waiting->call);
    return 0;
}

WALK_INLINE int lose_wait(const struct sample_record *sample)
{
    struct sampler_counters *counted = own_counters(sample->header.generation);
    if (counted && !sample->is_excluded)
        counted->waits_lost += sample->wait.count;
    return TASK_SLEPT_UNSENT;
}

/* Completes a sample that has its Ruby half, and sends it. Returns as sample_wait() does. */
WALK_FUNCTION int send_wait(walk_state cpu, __u32 failure, __u32 state)
{
    struct scratch *scratch = scratch_of(cpu);
    struct wait_scratch *waiting = own_wait_scratch();
    if (!scratch || !waiting)
        return TASK_SLEPT_UNSENT;
    struct sample_record *sample = &scratch->sample;
    if (failure || scratch->ring_full)
        return lose_wait(sample);
    /* A thread has no frames while it starts and ends, nor has a task that is kept for reuse. */
    if (!sample->thread ||
        (!sample->is_excluded && sample->ruby_stack == stack_root_id(&sample->header)))
        return TASK_SLEPT_UNSENT;
    read_thread_facts(cpu, waiting->ec);
    if (!sample->is_excluded)
        read_task_facts(cpu, state);
    /* The rest of the ring is kept for the timers' samples, and for the ends of open waits. */
    bool has_room = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < 2ULL * config.wake_threshold;
    bool urgent = names_are_due(&scratch->ruby, sample->time, waiting->followed_since);
    bool is_sent = has_room && send_sample(scratch, urgent);
    count_busy(sample->time);
    return is_sent ? TASK_REPORTED : lose_wait(sample);
}

/* Zero if the wait is to be sent, and its sample has been begun. Otherwise as sample_wait(). */
WALK_FUNCTION int begin_wait(walk_state cpu, __u32 pid, __u32 tid, __u32 history)
{
    struct scratch *scratch = scratch_of(cpu);
    const struct known_process *process = scratch ? find_process(scratch->processes, pid) : NULL;
    if (!scratch || !process)
        return TASK_SLEPT_UNSENT;
    const struct target *target = &process->target;
    struct wait_scratch *waiting = own_wait_scratch();
    if (!target->is_ruby || !target->vm.gvl_owner || !waiting ||
        !task_user_registers(&waiting->registers))
        return TASK_SLEPT_UNSENT;
    waiting->call = task_system_call(&waiting->registers);
    if (awaits_c_mutex(&waiting->call))
        return TASK_WAS_PREEMPTED;

    __u32 share = lowered_share();
    if (!share)
        return TASK_SLEPT_UNSENT;
    struct ruby_reader *reader = &scratch->ruby.reader;
    __u64 ec = waiting->ec = find_sleepers_ec(cpu, reader, target, tid);
    /* The depth of the native stack tells a wait for I/O from the one for the GVL after it. */
    __u32 count =
        ec ? site_share(site_key(reader, &target->vm, ec, tid, waiting->call.stack_pointer),
                        WAIT_INTERVAL_NS, WAIT_BURST)
           : 0;
    if (!count || is_leaving_program(current_task()))
        return TASK_SLEPT_UNSENT;

    prefetch_scratch(scratch);
    waiting->followed_since = process->since_ns;
    begin_sample(&scratch->sample, header_of(RECORD_BLOCKED, process), bpf_ktime_get_ns(), tid);
    begin_ruby_sample(scratch, target);
    scratch->sample.wait = (struct wait_facts){
        .count = count * share,
        .flags = flag_if(history & TASK_WAS_PREEMPTED, WAIT_AFTER_PREEMPTION) |
                 flag_if(history & TASK_SLEPT_UNSENT, WAIT_AFTER_UNSENT_SLEEP),
    };
    return 0;
}

/*
 * `history` is that of the task's byte, and `state` the kernel's own. Returns the flag of
 * task_states.h for what became of the wait. The program itself must call the walker, which needs
 * all of the verifier's depth of calls.
 */
WALK_INLINE __u8 sample_wait(__u32 pid, __u32 tid, __u8 history, __u32 state)
{
    walk_state cpu = bpf_get_smp_processor_id();
    int refusal = begin_wait(cpu, pid, tid, history);
    const struct wait_scratch *waiting = refusal ? NULL : own_wait_scratch();
    return waiting ? send_wait(cpu, sample_ruby(cpu, waiting->ec), state) : refusal;
}
