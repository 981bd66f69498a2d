/* Objects that wrap a C struct. Only a few of Ruby's own, and those that declare it, can be read.
 */
#pragma once

#include "ruby/object_reader.h"

enum data_form {
    DATA_OPAQUE,
    DATA_VALUES, /* a run of its words are references */
    DATA_DECLARED,
    DATA_BLOCK,
    DATA_SET,
    DATA_OF_FIBER,
};

enum data_form ruby_data_form(struct object_reader *reader, const struct ruby_object *object);

/* The address of its struct, or zero. */
uint64_t ruby_data_struct(const struct ruby *ruby, const struct ruby_object *object);

void ruby_refer_to_data(struct object_reader *reader, const struct ruby_object *object);
