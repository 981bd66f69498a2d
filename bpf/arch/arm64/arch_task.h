/* What the sampler reads of a kernel task on arm64. */
#pragma once

#include "pids.h"
#include "system_call.h"

#include <asm/unistd.h>
#include <linux/bpf_perf_event.h>

/* arm64 has only the successors of these calls. No task is in one with such a number. */
#define __NR_fork (__NR_syscalls + 0x10000)
#define __NR_vfork (__NR_fork + 1)
#define __NR_select (__NR_fork + 2)
#define __NR_poll (__NR_fork + 3)
#define __NR_epoll_wait (__NR_fork + 4)

#define SMALLEST_KERNEL_STACK 16384

WALK_INLINE __u64 task_thread_pointer(struct task_struct *task)
{
    return BPF_CORE_READ(task, thread.uw.tp_value);
}

/*
 * A task that is exiting has given up its memory, and runs on with that of whichever task ran
 * before. Reads succeed there, and in a fork of the same parent they find a VM too.
 */
WALK_INLINE bool task_sees_foreign_memory(void)
{
    return !BPF_CORE_READ(current_task(), mm);
}

WALK_INLINE bool task_in_user_mode(const bpf_user_pt_regs_t *registers)
{
    return (registers->pstate & (PSR_MODE32_BIT | PSR_MODE_MASK)) == PSR_MODE_EL0t;
}

WALK_INLINE __u64 task_instruction(const bpf_user_pt_regs_t *registers)
{
    return registers->pc;
}

/* A stack in vmalloc memory is at least a page, and its area has a guard page more. */
WALK_INLINE __u64 kernel_stack_size(void)
{
    struct task_struct___vmap_stack *task = (void *)current_task();
    if (!bpf_core_field_exists(task->stack_vm_area))
        return SMALLEST_KERNEL_STACK;
    struct vm_struct *area = BPF_CORE_READ(task, stack_vm_area);
    __u64 size = BPF_CORE_READ(area, size);
    return size - size / (BPF_CORE_READ(area, nr_pages) + 1);
}

WALK_INLINE const struct pt_regs *entry_registers(void)
{
    /* Linux 5.15 added the helper. Nothing lies above them on the kernel stack. */
    if (bpf_core_enum_value_exists(enum bpf_func_id___probe, BPF_FUNC_task_pt_regs___probe))
        return (const struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
    return (const struct pt_regs *)((char *)BPF_CORE_READ(current_task(), stack) +
                                    kernel_stack_size() - bpf_core_type_size(struct pt_regs));
}

/* `saved` must be the current task's. */
WALK_INLINE struct system_call task_system_call(const bpf_user_pt_regs_t *saved)
{
    const struct pt_regs *entry = entry_registers();
    return (struct system_call){
        BPF_CORE_READ(entry, syscallno),
        {BPF_CORE_READ(entry, orig_x0), saved->regs[1], saved->regs[2], saved->regs[3]},
        saved->sp};
}

/* The registers with which the current task entered the kernel. False if it never left it. */
WALK_INLINE bool task_user_registers(bpf_user_pt_regs_t *registers)
{
    return !bpf_probe_read_kernel(registers, sizeof(*registers), entry_registers()) &&
           task_in_user_mode(registers) && registers->pc;
}
