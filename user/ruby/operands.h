/*
 * The addresses that position-independent code takes, and its calls, in the order of the code. It
 * is a sweep and no disassembly, so a few may be spurious.
 */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/* In the list, in place of an address: a call, or a jump that may be a tail call. */
#define OPERAND_CALL 0

typedef VEC(uint64_t) operand_list;

/* `start` is the address of the code, as linked. ARCH_OPERANDS is the one for this machine. */
void x86_64_operands(const uint8_t *code, size_t size, uint64_t start, operand_list *list);
void arm64_operands(const uint8_t *code, size_t size, uint64_t start, operand_list *list);
