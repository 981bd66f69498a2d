/* A VEC whose items are also found by key, through a map to 1 + their index. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

/* A pointer to the item of `key`. If there is none, the last argument is added as that. */
#define vec_keyed(vec, index, key, ...)                           \
    ({                                                            \
        uint64_t keyed_key = (key);                               \
        uint64_t keyed_number = map_get_number(index, keyed_key); \
        if (!keyed_number || !(vec)->items) {                     \
            vec_push(vec, __VA_ARGS__);                           \
            keyed_number = (vec)->count;                          \
            map_put_number(index, keyed_key, keyed_number);       \
        }                                                         \
        &(vec)->items[keyed_number - 1];                          \
    })
