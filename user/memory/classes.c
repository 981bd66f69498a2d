#include "memory/classes.h"

#include "ruby/class_names.h"
#include "ruby/objects.h"

/* Singleton classes could fill the cache without end. */
#define MAX_NAMES 4096

/* A young class may be freed by any GC, and an old one only by a major one. */
static uint32_t name_of(uint64_t flags, uint64_t class, const struct ruby *ruby,
                        struct class_cache *cache, struct profile *profile)
{
    uint64_t key = ruby_class_name_key(flags, class);
    uint32_t string = (uint32_t)map_get_number(&cache->names, key);
    if (string)
        return string;
    AUTO_FREE char *name = ruby_object_class_name(ruby, flags, class);
    string = profile_string(profile, name);
    uint32_t old = ruby->vm->walker.old_flags;
    bool has_class = (flags & CRUBY_TYPE_MASK) != CRUBY_T_IMEMO && class;
    if (cache->names.count == MAX_NAMES)
        map_deinit(&cache->names);
    if (string && (!has_class || (ruby_object_flags(ruby, class) & old) == old))
        map_put_number(&cache->names, key, string);
    return string;
}

void allocation_set_class(struct allocation *allocation, uint64_t flags, uint64_t class,
                          const struct ruby *ruby, struct class_cache *cache,
                          struct profile *profile)
{
    if (allocation->flags || allocation->is_aside || !allocation->named.context)
        return;
    uint32_t name = name_of(flags, class, ruby, cache, profile);
    if (!name)
        return;
    allocation->flags = flags;
    allocation->class = class;
    struct context context = profile->contexts.items[allocation->named.context];
    uint32_t key = profile_string(profile, work_key_name(WORK_CLASS));
    context.work = profile_label(profile, context.work, key, name);
    allocation->named.context = profile_context(profile, &context);
}
