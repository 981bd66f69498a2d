/* Reads an execution context, and tells one that has ended from one that cannot be read. */
#pragma once

#include "walk/ruby_object.h"

/* Where a VM stack lies: values grow up from `start`, control frames down from `end` to `cfp`. */
struct vm_stack {
    __u64 start;
    __u64 end;
    __u64 cfp;
};

/* The execution context must be loaded. */
WALK_INLINE struct vm_stack ruby_vm_stack(const struct ruby_reader *reader)
{
    const struct vm *vm = &reader->vm;
    __u64 start = ruby_word(reader, vm->ec.stack);
    return (struct vm_stack){
        .start = start,
        .end = start + sizeof(__u64) * ruby_word(reader, vm->ec.stack_size),
        .cfp = ruby_word(reader, vm->ec.cfp),
    };
}

/* A thread has no stack while it starts and ends. */
WALK_INLINE bool vm_stack_is_empty(const struct vm_stack *stack)
{
    return !stack->start || !stack->cfp || stack->cfp == stack->end;
}

WALK_INLINE bool vm_stack_has_frames(const struct vm_stack *stack, __u64 frame_size)
{
    return stack->start && stack->start <= stack->cfp && stack->cfp < stack->end &&
           (stack->end - stack->cfp) % frame_size == 0;
}

/* `word` is the one at a thread's `wait.status`. */
WALK_INLINE __u64 ruby_thread_status(const struct vm *vm, __u64 word)
{
    return word >> (vm->wait.status_shift & 63) & CRUBY_THREAD_STATUS_MASK;
}

/*
 * An ending VM frees the main thread's stack, and its context still points there, at the first
 * frame. Any part of it may be gone by the time that it is read, so it is not read at all.
 */
WALK_INLINE void ruby_drop_ended_stack(const struct vm *vm, __u64 thread, struct vm_stack *stack)
{
    if (stack->end - stack->cfp == vm->frame.size &&
        ruby_thread_status(vm, walk_read_word(thread + vm->wait.status)) == CRUBY_THREAD_KILLED)
        stack->cfp = stack->end;
}

enum context_status {
    CONTEXT_LIVE,
    CONTEXT_NONE,
    CONTEXT_UNREADABLE, /* as while the kernel moves its page, or has swapped it out */
};

struct ruby_context {
    struct vm_stack stack;
    __u64 thread;
    __u64 tag;
};

/* With CONTEXT_LIVE, its thread is then loaded. */
WALK_INLINE enum context_status ruby_load_context(struct ruby_reader *reader, __u64 ec,
                                                  struct ruby_context *context)
{
    const struct vm *vm = &reader->vm;
    *context = (struct ruby_context){0};
    if (!ruby_load(reader, ec, vm->ec.size))
        return ec ? CONTEXT_UNREADABLE : CONTEXT_NONE;
    context->stack = ruby_vm_stack(reader);
    context->thread = ruby_word(reader, vm->ec.thread);
    context->tag = ruby_word(reader, vm->ec.tag);
    ruby_drop_ended_stack(vm, context->thread, &context->stack);
    /* A thread that has ended, or a VM that has, leaves a pointer to a freed context. */
    if (ruby_load(reader, context->thread, vm->thread.size))
        return ruby_word(reader, vm->thread.ec) ? CONTEXT_LIVE : CONTEXT_NONE;
    return vm_stack_has_frames(&context->stack, vm->frame.size) ? CONTEXT_UNREADABLE : CONTEXT_NONE;
}
