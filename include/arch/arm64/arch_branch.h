/* Calls and jumps in arm64's machine code. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define INSTRUCTION_ALIGNMENT 4
#define BRANCH_SIZE 4

/* `bl` */
static inline bool branch_is_direct_call(__u32 instruction)
{
    return instruction >> 26 == 0x25;
}

/* `blr`, or one of its forms that authenticate the target. */
static inline bool branch_is_indirect_call(__u32 instruction)
{
    return (instruction & 0xfefff000) == 0xd63f0000;
}

static inline __s64 branch_distance(__u32 instruction)
{
    return (__s32)(instruction << 6) >> 4;
}

/* Whether `code` begins with a `bl` or a `b`, and how far from its start that leads. */
static inline bool branch_decode(const __u8 *code, __s64 *distance)
{
    __u32 instruction;
    __builtin_memcpy(&instruction, code, sizeof(instruction));
    *distance = branch_distance(instruction);
    return branch_is_direct_call(instruction | 1U << 31);
}
