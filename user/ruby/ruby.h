/* A running Ruby, as far as rbpf knows its layout. */
#pragma once

#include "layout/layout.h"
#include "vm.h"
#include "walk/memory.h"

/* Found at attach, and true of the process's forks too. */
struct ruby_vm {
    uint64_t variable;    /* ruby_current_vm_ptr, which holds `address` until the VM has ended */
    struct layout layout; /* with whatever the self-check corrected */
    struct vm walker;     /* the part that the walkers need */
    uint64_t address;     /* of the rb_vm_t */

    /* A VM that is starting has no frame to check yet. Its first sampled one is checked instead. */
    bool frames_checked;
};

/* A VM, and the memory of one of the processes that run it. */
struct ruby {
    const struct ruby_vm *vm;
    const struct memory *memory;
};
