/* What the sampler reads of a kernel task on x86-64. */
#pragma once

#include "pids.h"
#include "system_call.h"

#include <asm/unistd_64.h>
#include <linux/bpf_perf_event.h>

#define USER_CODE_SEGMENT 0x33
#define KERNEL_STACK_SIZE 16384

WALK_INLINE __u64 task_thread_pointer(struct task_struct *task)
{
    return BPF_CORE_READ(task, thread.fsbase);
}

/* The kernel itself fails a read of user memory while another process's is mapped. */
WALK_INLINE bool task_sees_foreign_memory(void)
{
    return false;
}

WALK_INLINE bool task_in_user_mode(const struct pt_regs *registers)
{
    return (__u16)registers->cs == USER_CODE_SEGMENT;
}

WALK_INLINE __u64 task_instruction(const struct pt_regs *registers)
{
    return registers->rip;
}

WALK_INLINE struct system_call task_system_call(const struct pt_regs *saved)
{
    return (struct system_call){
        (__s64)saved->orig_rax, {saved->rdi, saved->rsi, saved->rdx, saved->r10}, saved->rsp};
}

/* The registers with which the current task entered the kernel. False if it never left it. */
WALK_INLINE bool task_user_registers(struct pt_regs *registers)
{
    const struct pt_regs *saved;
    /* Linux 5.15 added the helper. Before it, nothing lay above them on the kernel stack. */
    if (bpf_core_enum_value_exists(enum bpf_func_id___probe, BPF_FUNC_task_pt_regs___probe))
        saved = (const struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
    else
        saved = (const struct pt_regs *)((char *)BPF_CORE_READ(current_task(), stack) +
                                         KERNEL_STACK_SIZE) -
                1;
    return !bpf_probe_read_kernel(registers, sizeof(*registers), saved) &&
           task_in_user_mode(registers) && registers->rip;
}
