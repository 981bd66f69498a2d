/* The two functions that run Ruby code, which a stripped Ruby 3.3 or later no longer names. */
#pragma once

#include "symbols/functions.h"

/* Link-time addresses; 0 if not found. */
struct interpreter {
    uint64_t entry; /* rb_vm_exec: one call for each control frame marked FINISH */
    uint64_t loop;  /* vm_exec_core */
};

/* All zeroes for a file that holds no Ruby VM. */
struct interpreter interpreter_find(struct functions *functions);
