/* Reads what the instruction before a frame's program counter calls. */
#pragma once

#include "ruby/ruby.h"

struct call_site {
    uint64_t name;  /* an ID; zero for `yield` */
    uint64_t entry; /* the method entry in its inline cache, or zero */
    uint64_t block; /* the iseq of the block that it passes, or zero */
};

/* Whether a program counter follows an instruction of that iseq. */
bool ruby_iseq_has_pc(const struct ruby *ruby, uint64_t iseq, uint64_t pc);

/* False if the instruction is no call. */
bool ruby_read_call_site(const struct ruby *ruby, uint64_t pc, struct call_site *site);
