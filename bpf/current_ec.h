/* The execution context of the task that is running. */
#pragma once

#include "arch_machine.h"
#include "arch_task.h"
#include "ruby_sample.h"

/* A thread or a fork begins with the right thread pointer, but a new program may not have it yet.
 */
WALK_INLINE bool is_first_main_thread(const struct target *target)
{
    if (!ARCH_THREAD_POINTER_LAGS || !target->first_thread_is_main)
        return false;
    __u64 ids = bpf_get_current_pid_tgid();
    return ids >> 32 == (__u32)ids && !(BPF_CORE_READ(current_task(), flags) & PF_FORKNOEXEC);
}

/* As ruby_find_ec(). */
WALK_INLINE __u64 current_ec(walk_state cpu, const struct target *target)
{
    const struct vm *vm = &target->vm;
    if (task_sees_foreign_memory())
        return 0;
    if (!is_first_main_thread(target))
        return ruby_find_ec(cpu, vm, task_thread_pointer(current_task()));
    __u64 thread = walk_read_pointer(vm->main_thread);
    return thread ? walk_read_pointer(thread + vm->thread.ec) : 0;
}
