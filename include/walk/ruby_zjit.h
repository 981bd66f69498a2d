/*
 * From Ruby 4.1 on, ZJIT leaves a control frame's pc and iseq stale. Its `jit_return` then points
 * just above a word of the native stack, which leads to a record of both. YJIT uses that member for
 * a return address.
 */
#pragma once

#include "walk/ruby_walk.h"

/* In `jit_return`. Zero is a frame of the interpreter. */
#define ZJIT_C_FRAME 1

WALK_INLINE bool zjit_is_on(const struct vm *vm)
{
    return vm->zjit_switch && walk_read_word(vm->zjit_switch);
}

/* Such a record may also say which of the frame's values are on the native stack. */
WALK_INLINE bool zjit_may_hold_locals(const struct vm *vm, __u64 cfp)
{
    return unlikely(vm->zjit.jit_return) && zjit_is_on(vm) &&
           walk_read_pointer(cfp + vm->zjit.jit_return);
}

WALK_INLINE void set_control_word(__u8 *frame, __u32 member, __u64 word)
{
    *(__u64 *)(frame + walk_bounded(member, VM_MAX_FRAME - 8)) = word;
}

/* Mirrors CFP_PC() and CFP_ISEQ(). A frame whose record cannot be read will have no method. */
WALK_FUNCTION int ruby_complete_zjit_frame(walk_state state, __u32 offset)
{
    struct ruby_walk *walk = ruby_walk_of(state);
    if (!walk)
        return 0;
    struct ruby_reader *reader = &walk->reader;
    const struct vm *vm = &reader->vm;
    __u8 *frame = walk->control + walk_bounded(offset, BATCH_FRAMES * VM_MAX_FRAME - 8);
    __u64 slot = control_word(frame, vm->zjit.jit_return);
    if (slot <= ZJIT_C_FRAME)
        return 0;
    bool is_read = ruby_load(reader, ruby_load_word(reader, slot - sizeof(__u64)), vm->zjit.size);
    __u64 iseq = is_read ? ruby_word(reader, vm->zjit.iseq) : 0;
    set_control_word(frame, vm->frame.pc, ruby_word(reader, vm->zjit.pc));
    set_control_word(frame, vm->frame.iseq, iseq ?: WALK_NOWHERE);
    return 0;
}

/* Corrects the copies of the batch in `control`. */
WALK_FUNCTION int ruby_complete_zjit_frames(walk_state state)
{
    struct ruby_walk *walk = ruby_walk_of(state);
    if (!walk || !zjit_is_on(&walk->reader.vm))
        return 0;
    __u32 frame_size = walk->reader.vm.frame.size;
    WALK_LOOP
    for (__u32 i = 0; i < BATCH_FRAMES && i * frame_size < walk->batch_left; i++)
        ruby_complete_zjit_frame(state, i * frame_size);
    return 0;
}
