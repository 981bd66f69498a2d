/* Reads the class of an object, and the instance variables of plain objects and of classes. */
#pragma once

#include "walk/ruby_tables.h"

/* An object's variables are searched up to this many. */
#define SHAPE_BATCH 32
#define SHAPE_BATCHES 32

/* A singleton class, and the modules that it was extended with, lie before an object's class. */
#define MAX_HIDDEN_CLASSES 64

#define OBJECT_HEADER_SIZE 32

/* What Object#class gives. */
WALK_FUNCTION __u64 ruby_class_of(walk_state state, __u64 object)
{
    struct ruby_reader *reader = ruby_reader_of(state);
    if (!reader || !ruby_load_object(reader, object, 2 * sizeof(__u64)))
        return VALUE_FAILED;
    const struct vm *vm = &reader->vm;
    __u64 class = ruby_word(reader, sizeof(__u64));
    WALK_LOOP
    for (int i = 0; i < MAX_HIDDEN_CLASSES; i++) {
        if (!ruby_load_object(reader, class, vm->class.super + sizeof(__u64)))
            break;
        __u64 flags = ruby_flags(reader);
        if ((flags & CRUBY_TYPE_MASK) == CRUBY_T_CLASS && !(flags & vm->singleton_flag))
            return class;
        class = ruby_word(reader, vm->class.super);
    }
    return VALUE_FAILED;
}

/* What shape_search_batch() leaves in the search's `count`, if not one more than an index. */
#define SHAPE_LACKS_IT 0x10000
#define SHAPE_IS_TOO_COMPLEX 0x20000

/* Each shape adds one variable to its parent's. `position` is the next. Nonzero once it is over. */
WALK_FUNCTION int shape_search_batch(walk_state state)
{
    struct ruby_reader *reader = ruby_reader_of(state);
    struct table_search *search = table_search_of(state);
    if (!reader || !search)
        return 1;
    const struct vm *vm = &reader->vm;
    WALK_LOOP
    for (int i = 0; i < SHAPE_BATCH; i++) {
        if (!ruby_load_shape(reader, search->position))
            return 1;
        __u32 count = ruby_shape_count(reader);
        if (!count) {
            bool is_complex =
                vm->complex_type && (ruby_part(reader, vm->shape.type) & 0xff) == vm->complex_type;
            search->count = is_complex ? SHAPE_IS_TOO_COMPLEX : SHAPE_LACKS_IT;
            return 1;
        }
        search->position = ruby_part(reader, vm->shape.parent);
        if (table_key_name(state, ruby_word(reader, vm->shape.name), KEY_IS_ID) == search->name) {
            search->count = count;
            return 1;
        }
    }
    return 0;
}

/* An object that has met too many shapes keeps a table. Early in 3.2 that is an rb_id_table. */
WALK_INLINE __u64 complex_ivar(walk_state state, struct ruby_reader *reader, __u64 table)
{
    __u64 items_or_count = walk_read_word(table + __builtin_offsetof(struct id_table, items));
    return items_or_count >> 20 ? id_table_find(state, reader, table)
                                : st_table_find(state, reader, table, KEY_IS_ID);
}

/* One more than the index of the search's `name`, one of the above, or zero if that failed. */
WALK_FUNCTION __u32 shape_find(walk_state state, __u32 shape)
{
    struct ruby_reader *reader = ruby_reader_of(state);
    struct table_search *search = table_search_of(state);
    if (!reader || !search)
        return 0;
    /* A shape never changes, and is never freed. */
    __u64 fact = hash_mix(hash_mix(search->seed, shape), search->name);
    search->count = recall_fact(search, fact);
    if (search->count)
        return search->count;
    search->position = shape;
    reader->has_failed = false;
    WALK_LOOP
    for (int i = 0; i < SHAPE_BATCHES; i++)
        if (shape_search_batch(state))
            break;
    if (search->count == SHAPE_LACKS_IT && reader->has_failed)
        return 0;
    /* A name whose text has no page is taken for another, so a lack is not kept. */
    keep_fact(search, fact, search->count == SHAPE_LACKS_IT ? 0 : search->count);
    return search->count;
}

/* From 3.2 on. `flags` are those of the object whose `values`, or `table`, they are. */
WALK_INLINE __u64 shaped_ivar(walk_state state, struct ruby_reader *reader, __u64 flags,
                              __u64 values, __u64 table)
{
    __u32 shape = flags >> CRUBY_SHAPE_ID_SHIFT;
    __u32 found = shape & reader->vm.complex_flag ? SHAPE_IS_TOO_COMPLEX : shape_find(state, shape);
    if (found == SHAPE_IS_TOO_COMPLEX)
        return complex_ivar(state, reader, table);
    if (found == SHAPE_LACKS_IT)
        return VALUE_MISSING;
    return found ? walk_read_pointer(values + (found - 1) * sizeof(__u64)) : VALUE_FAILED;
}

/* Where the loaded object has its variables. */
WALK_INLINE __u64 object_values(const struct ruby_reader *reader, __u64 object)
{
    const struct vm *vm = &reader->vm;
    return (ruby_flags(reader) & vm->object_place_flag) == vm->object_embedded_flag
               ? object + vm->object.embedded
               : ruby_word(reader, vm->object.values);
}

/* Up to 3.1, an object's class has a table of indexes. From 3.0 on they are behind a pointer. */
WALK_INLINE __u64 indexed_ivar(walk_state state, struct ruby_reader *reader, __u64 object)
{
    const struct vm *vm = &reader->vm;
    __u64 values = object_values(reader, object);
    __u32 count = values == object + vm->object.embedded ? CRUBY_OBJECT_EMBEDDED_IVARS
                                                         : ruby_part(reader, vm->object.count);
    __u64 table = ruby_class_member(vm, ruby_class_of(state, object), vm->class.indexes);
    __u64 index = st_table_find(state, reader, table, KEY_IS_ID);
    if (index == VALUE_MISSING || index == VALUE_FAILED)
        return index;
    __u32 entry = index;
    if (vm->ivar_indexes_are_entries && walk_read(&entry, sizeof(entry), index))
        return VALUE_FAILED;
    return entry < count ? walk_read_pointer(values + entry * sizeof(__u64)) : VALUE_MISSING;
}

/* Seeks the search's `name`. */
WALK_INLINE __u64 ruby_ivar(walk_state state, struct ruby_reader *reader, __u64 object)
{
    const struct vm *vm = &reader->vm;
    if (!ruby_load_object(reader, object, OBJECT_HEADER_SIZE))
        return VALUE_FAILED;
    __u64 flags = ruby_flags(reader), values, table;
    bool is_class = ruby_is_class_or_module(flags);
    if (!is_class && (flags & CRUBY_TYPE_MASK) != CRUBY_T_OBJECT)
        return VALUE_FAILED;
    if (is_class)
        object = ruby_class_member(vm, object, vm->class.ivars);
    if (vm->class_ext)
        return is_class ? st_table_find(state, reader, object, KEY_IS_ID)
                        : indexed_ivar(state, reader, object);

    bool is_extended = !is_class && flags >> CRUBY_SHAPE_ID_SHIFT & vm->extended_flag;
    if (is_extended)
        object = ruby_word(reader, vm->object.values);
    if (is_class && !vm->class_ivars_are_object) {
        values = table = object;
    } else if ((is_class || is_extended) && !ruby_load_object(reader, object, OBJECT_HEADER_SIZE)) {
        return object ? VALUE_FAILED : VALUE_MISSING;
    } else if (vm->extended_flag) {
        flags = ruby_flags(reader);
        values = table = object + vm->object.embedded;
    } else {
        /* One that keeps a table may still be flagged as embedded. */
        flags = ruby_flags(reader);
        values = object_values(reader, object);
        table = ruby_word(reader, vm->object.values);
    }
    return shaped_ivar(state, reader, flags, values, table);
}
