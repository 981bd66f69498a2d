/*
 * Reads the stack of a thread that may be running, without stopping it. It gives only frames that
 * are shown to follow one another: by the program's code, or by staying in place for a while.
 */
#pragma once

#include "ruby/stack_copy.h"

struct stack_reader;

struct stack_reader *stack_reader_create(void);
void stack_reader_destroy(struct stack_reader *reader);

struct stack_reading {
    struct vm_stack stack;
    const struct memory *memory; /* to walk it in; this holds until the next reading */
    bool is_cut;                 /* its innermost frames changed too fast, and are left out */
    bool has_moved;              /* the thread was seen to run */
};

bool stack_reader_read(struct stack_reader *reader, const struct stack_source *source,
                       struct stack_reading *reading);
