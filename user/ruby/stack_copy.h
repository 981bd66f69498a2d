/*
 * Copies the VM stack of a thread that may be running. How deep it is and what its frames hold
 * cannot be read at one instant, so the innermost frames are copied just before the depth is read,
 * and again just after. A call that lasts for a microsecond is whole in at least one of the two.
 */
#pragma once

#include <sys/types.h>

#include "base/vec.h"
#include "ruby/ruby.h"
#include "walk/ruby_context.h"

struct stack_part {
    uint64_t start;
    uint64_t end;
    VEC(uint8_t) bytes;
};

struct stack_copy {
    struct memory memory; /* the process's, with the copy in the place of its stack */
    const struct memory *rest;
    struct stack_part frames;
    struct stack_part values;
};

/* Begin it with zeroes. */
struct stack_copies {
    struct vm_stack stack;
    uint64_t inner_end;          /* the frames from here up were read once, and are in both */
    struct stack_copy copies[2]; /* from before and from after */
};

/* Where a thread's stack is read from. */
struct stack_source {
    struct ruby ruby;            /* its memory is read as it is at that moment */
    const struct memory *cached; /* the same, for whatever is not on the stack */
    pid_t tid;                   /* see proc_read_ranges() */
    uint64_t serial;             /* tells this process from others */
    uint64_t thread;
    uint64_t ec;
    bool is_stopped; /* it has given up the GVL */
};

/* Where the stack lies, by either of those memories. */
bool stack_source_bounds(const struct stack_source *source, const struct memory *memory,
                         struct vm_stack *stack);

enum copy_outcome {
    COPY_TAKEN,
    COPY_EMPTY,
    COPY_OUTGROWN, /* the stack grew beyond the copy meanwhile */
    COPY_FAILED,
};

enum copy_outcome stack_copies_take(struct stack_copies *copies, const struct stack_source *source);
void stack_copies_deinit(struct stack_copies *copies);

bool stack_copies_differ(const struct stack_copies *copies);

/* NULL unless all of those bytes were copied. */
static inline const void *stack_part_at(const struct stack_part *part, uint64_t address,
                                        size_t size)
{
    bool is_inside = address >= part->start && address <= part->end && size <= part->end - address;
    return is_inside ? part->bytes.items + (address - part->start) : NULL;
}

/* The word at an offset of a control frame, or zero. */
static inline uint64_t stack_copy_member(const struct stack_copy *copy, uint64_t frame,
                                         uint32_t offset)
{
    uint64_t word = 0;
    const void *bytes = stack_part_at(&copy->frames, frame + offset, sizeof(word));
    if (bytes)
        memcpy(&word, bytes, sizeof(word));
    return word;
}
