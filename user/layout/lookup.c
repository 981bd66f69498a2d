#include "layout/lookup.h"

#include <bpf/btf.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define X(id, presence, name) {name, presence},
const struct wanted wanted_members[MEMBER_COUNT] = {LAYOUT_MEMBERS(X)};
const struct wanted wanted_constants[CONSTANT_COUNT] = {LAYOUT_CONSTANTS(X)};
#undef X

/* Bounds the search through anonymous members, which bad BTF can make circular. */
#define MAX_ANONYMOUS_MEMBERS 32

/* Whether a spelling of the name is `prefix`, or goes on from it with a dot. */
static bool begins_with(const char *name, const char *prefix)
{
    size_t length = strlen(prefix);
    for (; name; name = strchr(name, '|')) {
        name += *name == '|';
        if (strncmp(name, prefix, length) == 0 && strchr(".|", name[length]))
            return true;
    }
    return false;
}

bool member_is_wanted(const char *prefix, bool of_4_1)
{
    for (size_t i = 0; i < MEMBER_COUNT; i++)
        if ((of_4_1 || !is_only_of_4_1(&wanted_members[i])) &&
            begins_with(wanted_members[i].name, prefix))
            return true;
    return false;
}

bool constant_is_wanted(const char *name)
{
    for (size_t i = 0; name && i < CONSTANT_COUNT; i++)
        if (begins_with(wanted_constants[i].name, name))
            return true;
    return false;
}

/* A type, and where it lies within the outermost struct. */
struct place {
    uint64_t bit_offset;
    uint32_t type;
    uint32_t bits;
};

static const struct btf_type *composite(const struct btf *btf, uint32_t id)
{
    int resolved = btf__resolve_type(btf, id);
    const struct btf_type *type = resolved < 0 ? NULL : btf__type_by_id(btf, (uint32_t)resolved);
    return type && btf_is_composite(type) ? type : NULL;
}

static bool find_struct(const struct btf *btf, const char *name, struct place *place)
{
    for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
        const struct btf_type *type = btf__type_by_id(btf, id);
        if (btf_is_struct(type) && btf_vlen(type) &&
            text_equal(btf__name_by_offset(btf, type->name_off), name)) {
            *place = (struct place){.type = id};
            return true;
        }
    }
    return false;
}

static bool enter_member(const struct btf *btf, const char *name, struct place *place)
{
    struct place pending[MAX_ANONYMOUS_MEMBERS] = {*place};
    size_t count = 1;
    for (size_t next = 0; next < count; next++) {
        const struct btf_type *type = composite(btf, pending[next].type);
        for (uint32_t i = 0; type && i < btf_vlen(type); i++) {
            const struct btf_member *member = &btf_members(type)[i];
            struct place inner = {
                .type = member->type,
                .bit_offset = pending[next].bit_offset + btf_member_bit_offset(type, i),
                .bits = btf_member_bitfield_size(type, i),
            };
            if (text_equal(btf__name_by_offset(btf, member->name_off), name)) {
                *place = inner;
                return true;
            }
            if (!member->name_off && count < MAX_ANONYMOUS_MEMBERS)
                pending[count++] = inner;
        }
    }
    return false;
}

static bool follow(const struct btf *btf, const char *spelling, struct member *member)
{
    AUTO_FREE char *copy = xstrdup(spelling);
    char *path = copy;
    struct place place;
    if (!find_struct(btf, strsep(&path, "."), &place))
        return false;
    while (path)
        if (!enter_member(btf, strsep(&path, "."), &place))
            return false;

    uint32_t bit = place.bit_offset % 8;
    int64_t size = place.bits ? (bit + place.bits + 7) / 8 : btf__resolve_size(btf, place.type);
    if (size < 0 || place.bits > 32 || place.bit_offset / 8 + (uint64_t)size > LAYOUT_MAX_STRUCT)
        return false;
    *member = (struct member){
        .present = true,
        .bit = (uint8_t)bit,
        .bits = (uint8_t)place.bits,
        .offset = (uint32_t)(place.bit_offset / 8),
        .size = (uint32_t)size,
    };
    return true;
}

static char *find_spelling(const struct btf *btf, const char *name, struct member *member)
{
    AUTO_FREE char *spellings = xstrdup(name);
    for (char *rest = spellings; rest;) {
        const char *spelling = strsep(&rest, "|");
        if (follow(btf, spelling, member))
            return xstrdup(spelling);
    }
    return NULL;
}

bool lookup_member(const struct btf *btf, const char *name, struct member *member)
{
    AUTO_FREE char *spelling = find_spelling(btf, name, member);
    return spelling;
}

char *lookup_spelling(const struct btf *btf, const char *name)
{
    return find_spelling(btf, name, &(struct member){0});
}

bool lookup_describes_struct(const struct btf *btf, const char *name)
{
    AUTO_FREE char *outermost = xstrndup(name, strcspn(name, ".|"));
    return find_struct(btf, outermost, &(struct place){0});
}

bool lookup_constant(const struct btf *btf, const char *name, uint64_t *value)
{
    for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
        const struct btf_type *type = btf__type_by_id(btf, id);
        for (uint32_t i = 0; btf_is_enum(type) && i < btf_vlen(type); i++) {
            const char *found = btf__name_by_offset(btf, btf_enum(type)[i].name_off);
            if (found && begins_with(name, found)) {
                *value = (uint32_t)btf_enum(type)[i].val;
                return true;
            }
        }
    }
    return false;
}
