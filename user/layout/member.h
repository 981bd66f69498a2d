/* The ids of what members.h names, and where a member lies in its struct. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "layout/members.h"

#define X(id, presence, name) MEMBER_##id,
enum member_id {
    LAYOUT_MEMBERS(X) MEMBER_COUNT
};
#undef X

#define X(id, presence, name) CONSTANT_##id,
enum constant_id {
    LAYOUT_CONSTANTS(X) CONSTANT_COUNT
};
#undef X

/* No struct that rbpf reads comes near this size. A layout that says otherwise is refused. */
#define LAYOUT_MAX_STRUCT 65536

struct member {
    bool present;
    uint8_t bit;  /* a bit field's first bit, within the byte at `offset` */
    uint8_t bits; /* and its width; zero for any other member */
    uint32_t offset;
    uint32_t size;
};
