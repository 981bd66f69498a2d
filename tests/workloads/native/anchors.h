/* What anchors.c has at its entry point: its functions, and what each must be found to read. */
#pragma once

#define ANCHOR_COUNT 7

struct anchor_case {
    const char *name;
    const void *function;
    const void *place; /* of its last load; NULL for a thread-local variable */
    unsigned long loads, shift;
};
