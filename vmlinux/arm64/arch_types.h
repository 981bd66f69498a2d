/* The part of kernel_types.h that is arm64's own. */
#pragma once

#include <linux/types.h>

struct thread_struct {
    struct {
        unsigned long tp_value;
    } uw;
};

/* It begins with a `struct user_pt_regs`. */
struct pt_regs {
    __u64 orig_x0;
    __s32 syscallno;
};

struct vm_struct {
    unsigned long size;
    unsigned int nr_pages;
};

struct task_struct___vmap_stack {
    struct vm_struct *stack_vm_area;
};
