/* Puts the class of an allocation's object into its context. */
#pragma once

#include "memory/allocation.h"
#include "ruby/ruby.h"

/* Of one process. All zeroes is an empty one; empty it when a class may have been freed or moved.
 */
struct class_cache {
    struct map names; /* the profile's strings, by ruby_class_name_key() */
};

/* Given the object's first two words. If they make no sense, the class stays unknown. */
void allocation_set_class(struct allocation *allocation, uint64_t flags, uint64_t class,
                          const struct ruby *ruby, struct class_cache *cache,
                          struct profile *profile);
