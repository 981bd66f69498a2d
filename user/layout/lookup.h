/* Finds the names of members.h in BTF, which may come from a file that nobody vouches for. */
#pragma once

#include "layout/member.h"

struct btf;

struct wanted {
    const char *name;
    bool always;
};

extern const struct wanted wanted_members[MEMBER_COUNT];
extern const struct wanted wanted_constants[CONSTANT_COUNT];

/* Whether a wanted member's name is `prefix`, or goes on from it with a dot. */
bool member_is_wanted(const char *prefix);
bool constant_is_wanted(const char *name);

/* Each returns false, and changes nothing, if the BTF lacks it. */
bool lookup_member(const struct btf *btf, const char *name, struct member *member);
bool lookup_constant(const struct btf *btf, const char *name, uint64_t *value);
