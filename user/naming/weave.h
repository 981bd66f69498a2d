/*
 * Puts a thread's Ruby frames and native frames into their one true order.
 *
 * Each native frame of rb_vm_exec runs one Ruby frame marked FINISH and those after it, up to the
 * next one so marked. Among them, a C method stands just before the native frame of its function.
 */
#pragma once

#include "naming/ruby_stacks.h"

enum weave_trait {
    WEAVE_GAP = 1 << 0,      /* stands for frames that are missing */
    WEAVE_JIT = 1 << 1,      /* code that Ruby's JIT generated */
    WEAVE_VM = 1 << 2,       /* in the file that holds the VM */
    WEAVE_ENTRY = 1 << 3,    /* rb_vm_exec */
    WEAVE_DISPATCH = 1 << 4, /* known to do nothing but run code and make calls */
    WEAVE_NAMELESS = 1 << 5,
    WEAVE_RUNTIME = 1 << 6, /* may be among the frames that start a program or a thread */
};

struct weave_native {
    uint64_t function; /* the address of its start */
    uint16_t traits;   /* enum weave_trait */

    /* The results. */
    bool folded;          /* it tells a Ruby programmer nothing */
    uint32_t ruby_before; /* how many of the Ruby frames come before it */
};

/* Both go from root to leaf. Native frames that did not reach the root start with a gap. */
void weave(const struct ruby_frame *ruby, size_t ruby_count, struct weave_native *native,
           size_t native_count);
