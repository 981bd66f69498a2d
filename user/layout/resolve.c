#include "layout/resolve.h"

#include <string.h>

#include "base/alloc.h"
#include "layout/lookup.h"

/* Past so many, the source only counts the structs that came from the built-in layout. */
#define MAX_NAMED_STRUCTS 2

struct resolver {
    const struct layout_types *types;
    char *left_out[MEMBER_COUNT]; /* the names of structs that are not described */
    size_t left_out_count;
};

static void resolver_deinit(struct resolver *resolver)
{
    for (size_t i = 0; i < resolver->left_out_count; i++)
        free(resolver->left_out[i]);
}

static bool is_expected(const struct wanted *wanted, bool is_4_1, bool is_builtin)
{
    if (is_only_of_4_1(wanted))
        return is_4_1;
    return is_builtin && !(is_4_1 && wanted->presence == UP_TO_4_0);
}

static void note_left_out(struct resolver *resolver, const char *spelling)
{
    AUTO_FREE char *name = xstrndup(spelling, strcspn(spelling, "."));
    for (size_t i = 0; i < resolver->left_out_count; i++)
        if (strcmp(resolver->left_out[i], name) == 0)
            return;
    resolver->left_out[resolver->left_out_count++] = STEAL(name);
}

static bool fail_lacking(struct error *err, const struct layout_types *types, const char *name)
{
    return fail(err, "its layout (%s) lacks %s", types->described ? types->source : "built-in",
                name);
}

static bool resolve_member(struct resolver *resolver, enum member_id id, struct member *member,
                           struct error *err)
{
    const struct layout_types *types = resolver->types;
    const struct wanted *wanted = &wanted_members[id];
    AUTO_FREE char *builtin = lookup_spelling(types->builtin, wanted->name);
    if (!is_expected(wanted, types->is_4_1, builtin) ||
        (types->described && lookup_member(types->described, wanted->name, member)))
        return true;
    if (!builtin || !types->release ||
        (types->described && lookup_describes_struct(types->described, builtin)))
        return wanted->presence == MAY_HAVE || fail_lacking(err, types, builtin ?: wanted->name);
    note_left_out(resolver, builtin);
    return lookup_member(types->builtin, builtin, member);
}

static bool resolve_constant(const struct layout_types *types, enum constant_id id, uint64_t *value,
                             struct error *err)
{
    const struct wanted *wanted = &wanted_constants[id];
    bool is_builtin = lookup_constant(types->builtin, wanted->name, &(uint64_t){0});
    return !is_expected(wanted, types->is_4_1, is_builtin) ||
           lookup_constant(types->release ? types->builtin : types->described, wanted->name,
                           value) ||
           fail_lacking(err, types, wanted->name);
}

static char *describe_source(const struct resolver *resolver)
{
    const struct layout_types *types = resolver->types;
    size_t count = resolver->left_out_count;
    if (!types->described)
        return xasprintf("built-in %s", types->release);
    if (!count)
        return xstrdup(types->source);
    AUTO_FREE char *structs =
        count > MAX_NAMED_STRUCTS ? xasprintf("%s and %zu more", resolver->left_out[0], count - 1)
        : count > 1 ? xasprintf("%s and %s", resolver->left_out[0], resolver->left_out[1])
                    : xstrdup(resolver->left_out[0]);
    return xasprintf("%s, and built-in %s for %s", types->source, types->release, structs);
}

char *layout_resolve(const struct layout_types *types, struct member members[MEMBER_COUNT],
                     uint64_t constants[CONSTANT_COUNT], struct error *err)
{
    CLEANUP(resolver_deinit) struct resolver resolver = {.types = types};
    for (size_t i = 0; i < MEMBER_COUNT; i++)
        if (!resolve_member(&resolver, i, &members[i], err))
            return NULL;
    for (size_t i = 0; i < CONSTANT_COUNT; i++)
        if (!resolve_constant(types, i, &constants[i], err))
            return NULL;
    return describe_source(&resolver);
}
