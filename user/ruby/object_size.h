/* The memory that an object takes, as ObjectSpace.memsize_of gives it where that can be read. */
#pragma once

#include "ruby/object_reader.h"

/*
 * Its slot, and the buffer or table of a plain object, String, Array, Hash, Set, Struct or Integer.
 * If that makes no sense, it is only the slot, and the reader has failed.
 */
uint64_t ruby_object_size(struct object_reader *reader, const struct ruby_object *object);
