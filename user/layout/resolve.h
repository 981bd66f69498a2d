/* Fills a layout from the types that describe a Ruby, and says what they must contain. */
#pragma once

#include "base/error.h"
#include "layout/member.h"

struct btf;

struct layout_types {
    const struct btf *builtin; /* says which members to expect */
    const char *release;       /* of that; NULL if it is an older version's, and gives no values */
    const struct btf *described; /* by the Ruby or its user, or NULL */
    const char *source;          /* of that */
    bool is_4_1;                 /* or later */
};

/*
 * A struct that is described must have every member that is expected of its version. Compilers
 * leave out the types that a file does not use, so a whole struct may come from the version's own
 * built-in layout, as the constants do. Returns words for the source that name such structs, for
 * free(), or else NULL.
 */
char *layout_resolve(const struct layout_types *types, struct member members[MEMBER_COUNT],
                     uint64_t constants[CONSTANT_COUNT], struct error *err);
