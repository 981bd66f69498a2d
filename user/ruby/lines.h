/* An iseq's table of line numbers, copied so that it can be used after the iseq has gone. */
#pragma once

#include "ruby/ruby.h"

/* In words of bytecode. A longer method is named, but its frames have no line. */
#define LINES_MAX_CODE (4 << 20)

/* All zeroes is an empty one. */
struct lines {
    uint64_t code; /* the address of the bytecode */
    uint32_t code_size;
    uint32_t count;
    int32_t *numbers;
    uint64_t *index; /* the succ_index_table, from a position in the code to one in `numbers` */
};

/* Fails, leaving nothing to free, unless the parts of the table agree with each other. */
bool lines_init(struct lines *lines, const struct ruby *ruby, uint64_t body, int32_t first_line);
void lines_deinit(struct lines *lines);

bool lines_cover(const struct lines *lines, uint64_t pc);

/*
 * JIT code may leave a pc unset; such a pc gives the first instruction's line. Evaluated code can
 * have negative lines. Zero is unknown, or else line 0 of such code.
 */
int32_t lines_at(const struct lines *lines, uint64_t pc);

/* About how much memory the copy takes. */
size_t lines_bytes(const struct lines *lines);
