/* Numbers the classes of a heap's objects. Classes of one name are one kind. */
#pragma once

#include "heap/census.h"
#include "profile/intern.h"
#include "ruby/ruby.h"

/* Objects of any further class count as unreadable. */
#define KIND_BITS 20

struct kind {
    struct amount amount;
    uint64_t type; /* of its first object: a CRUBY_T_*, or a CRUBY_IMEMO_* */
    bool is_internal;
};

/* Kind 0 stands for none. */
struct kinds {
    struct strings names; /* a kind's number is that of its name */
    VEC(struct kind) list;
    struct map by_key;
    uint64_t last_key;
    uint32_t last_kind;
};

void kinds_init(struct kinds *kinds);
void kinds_deinit(struct kinds *kinds);

/* Of the object that begins with these words. Zero if there is none, or it cannot be named. */
uint32_t kind_of(struct kinds *kinds, const struct ruby *ruby, const uint64_t *words);

static inline const char *kind_name(const struct kinds *kinds, uint32_t kind)
{
    return kinds->names.texts.items[kind];
}
