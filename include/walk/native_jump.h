/* Reads the registers that an rb_vm_tag's jump buffer holds. */
#pragma once

#include "arch_jump.h"
#include "vm_tags.h"
#include "walk/target.h"

#define JUMP_MAX_FRAME (1 << 16)

struct jump {
    __u64 frame_pointer, pc, sp;
};

WALK_INLINE bool jump_is_of_libc(const struct vm_tags *tags)
{
    return tags->form >= JUMP_MUSL;
}

WALK_INLINE __u64 jump_demangle(const struct vm_tags *tags, __u64 word)
{
    return (word >> JUMP_GLIBC_ROTATION | word << (64 - JUMP_GLIBC_ROTATION) % 64) ^ tags->guard;
}

/* False unless the stack pointer is that of a frame that could hold the tag. */
WALK_INLINE bool jump_read(const struct vm_tags *tags, __u64 tag, struct jump *jump)
{
    __u64 buffer = tag + tags->jump;
    if (jump_is_of_libc(tags)) {
        walk_read(&jump->frame_pointer, 8, buffer + 8ULL * JUMP_LIBC_FRAME_POINTER);
        walk_read(&jump->pc, 8, buffer + 8ULL * JUMP_LIBC_PC);
        walk_read(&jump->sp, 8, buffer + 8ULL * JUMP_LIBC_SP);
    } else {
        walk_read(jump, sizeof(*jump), buffer);
    }
    if (tags->form == JUMP_BUILTIN_CET)
        walk_read(&jump->sp, 8, buffer + sizeof(*jump));
    if (tags->form == JUMP_GLIBC) {
        if (JUMP_GLIBC_MANGLES_FRAME_POINTER)
            jump->frame_pointer = jump_demangle(tags, jump->frame_pointer);
        jump->pc = jump_demangle(tags, jump->pc);
        jump->sp = jump_demangle(tags, jump->sp);
    }
    return jump->sp && tag - jump->sp < JUMP_MAX_FRAME;
}
