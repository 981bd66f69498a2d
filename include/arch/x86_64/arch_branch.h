/* Direct calls and jumps in x86-64's machine code. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define INSTRUCTION_ALIGNMENT 1
#define BRANCH_SIZE 5

/* Whether `code` begins with a `call` or a `jmp`, and how far from its start that leads. */
static inline bool branch_decode(const __u8 *code, __s64 *distance)
{
    __s32 operand;
    __builtin_memcpy(&operand, code + 1, sizeof(operand));
    *distance = (__s64)operand + BRANCH_SIZE;
    return code[0] == 0xe8 || code[0] == 0xe9;
}
