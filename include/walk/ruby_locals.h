/* Reads the arguments and local variables of a marker's frame. */
#pragma once

#include "walk/ruby_env.h"
#include "walk/ruby_tables.h"
#include "walk/ruby_zjit.h"

/* A word of the value stack, or of an environment that has left it. */
WALK_INLINE __u64 stack_word(const struct ruby_walk *walk, __u64 address)
{
    __u64 offset = address + ENV_BELOW_EP - walk->window_start;
    if (offset < walk->window_span)
        return *(const __u64 *)(walk->values + walk_bounded(offset, VALUE_WINDOW - 8));
    return walk_read_pointer(address);
}

/*
 * Ruby code leaves the receiver and the arguments between its own stack pointer and the C method's
 * environment. A caller written in C leaves nothing there, and ZJIT may leave an earlier call's.
 */
WALK_INLINE __u64 c_argument(const struct ruby_walk *walk, const struct marker_frame *frame,
                             __u32 index)
{
    const struct vm *vm = &walk->reader.vm;
    __u64 receiver = walk_read_pointer(frame->cfp + vm->frame.size + vm->frame.sp);
    __u64 address = receiver + (index + 1ULL) * sizeof(__u64);
    if (receiver >= frame->ep - ENV_BELOW_EP || stack_word(walk, receiver) != frame->self ||
        zjit_is_on(vm))
        return VALUE_FAILED;
    return address < frame->ep - ENV_BELOW_EP ? stack_word(walk, address) : VALUE_MISSING;
}

/* Until JIT code makes a call, the stack may hold the variables of some earlier frame. */
WALK_INLINE bool locals_may_be_in_registers(const struct vm *vm)
{
    if (!vm->jit_keeps_locals)
        return false;
    return !vm->yjit_switch || walk_read_word(vm->yjit_switch) & 0xff || zjit_is_on(vm);
}

/* One more than how many words a variable lies below the environment's own, or zero. */
WALK_INLINE __u32 find_local(walk_state state, struct ruby_reader *reader,
                             struct table_search *search, __u64 iseq, __u32 index)
{
    const struct vm *vm = &reader->vm;
    if (!ruby_load(reader, walk_read_word(iseq + vm->iseq.body), vm->locals.size))
        return 0;
    __u32 count = ruby_part(reader, vm->locals.count);
    if (search->name) {
        __u64 id = table_find(state, ruby_word(reader, vm->locals.names), count, 1, KEY_IS_ID);
        index = id == VALUE_MISSING || id == VALUE_FAILED ? count : search->position;
    }
    return index < count ? count - index : 0;
}

/* The variable that has the search's `name`, or if that is zero, the argument at `index`. */
WALK_INLINE __u64 ruby_local(walk_state state, struct ruby_walk *walk, struct table_search *search,
                             __u32 index)
{
    const struct marker_frame *frame = &walk->markers.current;
    if (!frame->iseq)
        return search->name ? VALUE_FAILED : c_argument(walk, frame, index);
    if ((frame->cfp == walk->top_cfp && locals_may_be_in_registers(&walk->reader.vm)) ||
        zjit_may_hold_locals(&walk->reader.vm, frame->cfp))
        return VALUE_FAILED;

    __u64 fact = hash_mix(hash_mix(frame->method, search->name), index);
    __u32 depth = recall_fact(search, fact);
    if (!depth) {
        depth = find_local(state, &walk->reader, search, frame->iseq, index);
        keep_fact(search, fact, depth);
    }
    return depth ? stack_word(walk, frame->ep - ENV_BELOW_EP - depth * sizeof(__u64))
                 : VALUE_FAILED;
}
