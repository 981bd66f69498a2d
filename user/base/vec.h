/* A growable array. All zeroes is an empty one. Growing may move the items. */
#pragma once

#include "base/alloc.h"

#define VEC(type)        \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Makes room for `wanted` items in all. */
#define vec_reserve(vec, wanted)                                                                 \
    do {                                                                                         \
        size_t vec_wanted = (wanted);                                                            \
        if (vec_wanted > (vec)->capacity || !(vec)->items) {                                     \
            size_t vec_doubled = 2 * (vec)->capacity + 8;                                        \
            (vec)->capacity = vec_wanted > vec_doubled ? vec_wanted : vec_doubled;               \
            (vec)->items =                                                                       \
                xreallocarray((vec)->items, (vec)->capacity, sizeof(__typeof__(*(vec)->items))); \
        }                                                                                        \
    } while (0)

#define vec_push(vec, ...)                                \
    do {                                                  \
        __typeof__(*(vec)->items) vec_item = __VA_ARGS__; \
        vec_reserve(vec, (vec)->count + 1);               \
        (vec)->items[(vec)->count++] = vec_item;          \
    } while (0)

#define vec_deinit(vec)                     \
    do {                                    \
        free((vec)->items);                 \
        (vec)->items = NULL;                \
        (vec)->count = (vec)->capacity = 0; \
    } while (0)

/* Declares `item`, a pointer to each item in turn. */
#define vec_for_each(item, vec)                             \
    for (__typeof__((vec)->items + 0)(item) = (vec)->items; \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)
