#include "ruby/operands.h"

#include <stdbool.h>
#include <string.h>

#define REGISTERS 32
#define PAGE_BITS 12

static bool is_branch(uint32_t code)
{
    return (code & 0x7c000000) == 0x14000000 || (code & 0xffdffc1f) == 0xd61f0000;
}

static bool is_adr_or_adrp(uint32_t code)
{
    return (code & 0x1f000000) == 0x10000000;
}

static bool is_add_immediate(uint32_t code)
{
    return (code & 0xffc00000) == 0x91000000;
}

static uint64_t displacement_of(uint32_t code)
{
    uint64_t sign = 1 << 20;
    return (((code >> 3 & 0x1ffffc) | (code >> 29 & 3)) ^ sign) - sign;
}

/* An address is an adr, or an adrp and a later add. */
void arm64_operands(const uint8_t *code, size_t size, uint64_t start, operand_list *list)
{
    uint64_t pages[REGISTERS] = {0};
    uint32_t have_pages = 0, word;
    for (size_t at = 0; at + sizeof(word) <= size; at += sizeof(word)) {
        memcpy(&word, code + at, sizeof(word));
        uint32_t to = word % REGISTERS, from = (word >> 5) % REGISTERS;
        if (is_branch(word)) {
            vec_push(list, OPERAND_CALL);
        } else if (is_adr_or_adrp(word) && word >> 31) {
            pages[to] = (((start + at) >> PAGE_BITS) + displacement_of(word)) << PAGE_BITS;
            have_pages |= 1U << to;
        } else if (is_adr_or_adrp(word)) {
            vec_push(list, start + at + displacement_of(word));
        } else if (is_add_immediate(word)) {
            if (have_pages >> from & 1)
                vec_push(list, pages[from] + (word >> 10 & 0xfff));
            have_pages &= ~(1U << to);
        }
    }
}
