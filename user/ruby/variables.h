/* Lists the instance variables of objects, and the variables and constants of classes. */
#pragma once

#include "ruby/object_reader.h"

/* Where an object has the values of its instance variables. */
struct ivar_storage {
    enum {
        IVARS_EMBEDDED,
        IVARS_IN_ARRAY,
        IVARS_IN_ST_TABLE,
        IVARS_IN_ID_TABLE,
    } form;
    uint32_t capacity; /* of the array */
    uint64_t address;
};

/* Of a plain object, or from 4.0 on of the internal one that holds another's variables. */
struct ivar_storage ruby_ivar_storage(struct object_reader *reader,
                                      const struct ruby_object *object);

/* Whether an object that is neither plain nor a class has been given instance variables. */
bool ruby_has_generic_ivars(const struct ruby *ruby, uint64_t flags);

/* Of an object of any type. For the others than those two, it needs the reader's `generic_ivars`.
 */
void ruby_refer_to_variables(struct object_reader *reader, const struct ruby_object *object);

/* The same for a class or module, of which no copy is at hand. */
void ruby_refer_to_class_variables(struct object_reader *reader, uint64_t class);

void ruby_refer_to_constants(struct object_reader *reader, uint64_t class);

/* Whether these are the flags of the internal object that holds another's variables, from 4.0 on.
 */
bool ruby_is_fields(const struct ruby *ruby, uint64_t flags);
