/* x86-64's registers, by their DWARF numbers. */
#pragma once

enum unwind_register {
    UNWIND_RAX,
    UNWIND_RDX,
    UNWIND_RCX,
    UNWIND_RBX,
    UNWIND_RSI,
    UNWIND_RDI,
    UNWIND_RBP,
    UNWIND_RSP,
    UNWIND_R8,
    UNWIND_R9,
    UNWIND_R10,
    UNWIND_R11,
    UNWIND_R12,
    UNWIND_R13,
    UNWIND_R14,
    UNWIND_R15,
    UNWIND_RIP,
    UNWIND_REGISTER_COUNT,

    /* Only these are restored from frame to frame: no compiler bases a caller's CFA on another. */
    UNWIND_PC = UNWIND_RIP,
    UNWIND_SP = UNWIND_RSP,
    UNWIND_FRAME_POINTER = UNWIND_RBP,
    UNWIND_SPARE = UNWIND_RBX, /* glibc's lazy binder realigns the stack around it */
};
