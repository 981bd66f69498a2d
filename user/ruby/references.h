/* Lists the objects that an object refers to, as the collector would mark them. */
#pragma once

#include "ruby/object_reader.h"

/* The reader's visitor hears of each. Methods, caches and most C structs are left out. */
void ruby_refer_to_children(struct object_reader *reader, const struct ruby_object *object);
