/* Address ranges in order, each with a number attached. They lie in the first 4 GiB. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

struct span {
    uint32_t start;
    uint32_t size;
    uint32_t value;
};

typedef VEC(struct span) span_list;

/* False for a range that is out of reach, which is left out. */
bool spans_add(span_list *spans, uint64_t start, uint64_t size, uint64_t value);

/* By start; then the larger first, so that a span comes after those around it; then by value. */
void spans_sort(span_list *spans);

/* The last span that starts at or before `address`, or NULL. */
const struct span *spans_before(const span_list *spans, uint64_t address);

/* That span, if it holds `address`. */
const struct span *spans_find(const span_list *spans, uint64_t address);
