/*
 * Reads what a tiny function returns, without running it. Functions such as rb_gc_count() only
 * follow a few pointers, and so give away addresses and offsets that no symbol or header has.
 */
#pragma once

#include "ruby/code_trail.h"

/* False unless the function returns something that it reached by at least `loads` loads. */
bool code_trace(const struct memory *memory, uint64_t function, unsigned loads,
                struct trail *result);

/* What a function that indexes an array returns for its first item, or zero. */
uint64_t code_result_for_zero(const struct memory *memory, uint64_t function);
