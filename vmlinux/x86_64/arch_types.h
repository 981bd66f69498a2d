/* The part of kernel_types.h that is x86-64's own. */
#pragma once

struct thread_struct {
    unsigned long fsbase;
};
