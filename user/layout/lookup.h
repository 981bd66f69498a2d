/* Finds the names of members.h in BTF, which may come from a file that nobody vouches for. */
#pragma once

#include "layout/member.h"

struct btf;

enum presence {
    ALWAYS,
    SOMETIMES,
    UP_TO_4_0,
    FROM_4_1,
    MAY_HAVE,
};

struct wanted {
    const char *name;
    enum presence presence;
};

extern const struct wanted wanted_members[MEMBER_COUNT];
extern const struct wanted wanted_constants[CONSTANT_COUNT];

static inline bool is_only_of_4_1(const struct wanted *wanted)
{
    return wanted->presence == FROM_4_1 || wanted->presence == MAY_HAVE;
}

/* Whether a wanted member's name is `prefix`, or goes on from it with a dot. */
bool member_is_wanted(const char *prefix, bool of_4_1);
bool constant_is_wanted(const char *name);

/* Each returns false, and changes nothing, if the BTF lacks it. */
bool lookup_member(const struct btf *btf, const char *name, struct member *member);
bool lookup_constant(const struct btf *btf, const char *name, uint64_t *value);

/* The first spelling of a member's name that the BTF has, or NULL. For free(). */
char *lookup_spelling(const struct btf *btf, const char *name);

/* Whether it gives the members of the struct that a name begins with. */
bool lookup_describes_struct(const struct btf *btf, const char *name);
