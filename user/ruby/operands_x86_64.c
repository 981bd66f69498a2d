#include "ruby/operands.h"

#include <stdbool.h>
#include <string.h>

#define LEA 0x8d
#define LOAD 0x8b
#define STORE 0x89
#define CALL 0xe8
#define JUMP 0xe9

/* Of a prefix, an opcode, its operands and a displacement. */
#define RELATIVE_SIZE 7
#define CALL_SIZE 5

/* For an instruction that ends in a displacement, `end` bytes into the code. */
static uint64_t target_of(const uint8_t *code, size_t end, uint64_t start)
{
    int32_t displacement;
    memcpy(&displacement, code + end - sizeof(displacement), sizeof(displacement));
    return start + end + (uint64_t)(int64_t)displacement;
}

/* A lea or a mov between a 64-bit register and a place that is relative to rip. */
static bool is_relative(const uint8_t *at)
{
    return (at[0] & 0xfb) == 0x48 && (at[1] == LEA || at[1] == LOAD || at[1] == STORE) &&
           (at[2] & 0xc7) == 0x05;
}

/* As with -fno-plt. */
static bool is_call_through_table(const uint8_t *at)
{
    return at[0] == 0xff && (at[1] == 0x15 || at[1] == 0x25);
}

void x86_64_operands(const uint8_t *code, size_t size, uint64_t start, operand_list *list)
{
    for (size_t at = 0; at + CALL_SIZE <= size;) {
        if (at + RELATIVE_SIZE <= size && is_relative(code + at)) {
            if (code[at + 1] == LEA)
                vec_push(list, target_of(code, at + RELATIVE_SIZE, start));
            at += RELATIVE_SIZE;
        } else if (is_call_through_table(code + at) ||
                   ((code[at] == CALL || code[at] == JUMP) &&
                    target_of(code, at + CALL_SIZE, start) < start + size)) {
            vec_push(list, OPERAND_CALL);
            at += CALL_SIZE;
        } else {
            at++;
        }
    }
}
