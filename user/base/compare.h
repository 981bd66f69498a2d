/* Sorting. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

static inline int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* qsort() may not be given the NULL items of an empty VEC. */
#define vec_sort(vec, compare)                                                 \
    do {                                                                       \
        if ((vec)->count)                                                      \
            qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare); \
    } while (0)
