/* Reads the names of classes. These functions call no others, since BPF's calls nest only so deep.
 */
#pragma once

#include "walk/ruby_reader.h"

/* A class has its name from the start, so that is among the first entries of its table. */
#define HIDDEN_IVAR_ENTRIES 32
#define MAX_CLASS_SHAPES 256

/* Up to 3.1 a class points at its extension. Later the offsets count from the class. */
WALK_INLINE __u64 ruby_class_member(const struct vm *vm, __u64 class, __u32 member)
{
    return walk_read_word((vm->class_ext ? walk_read_pointer(class + vm->class_ext) : class) +
                          member);
}

WALK_INLINE bool ruby_load_shape(struct ruby_reader *reader, __u32 id)
{
    const struct vm *vm = &reader->vm;
    return vm->shapes &&
           ruby_load(reader, vm->shapes + (__u64)(id & vm->shape_id_mask) * vm->shape.size,
                     vm->shape.size);
}

/* How many variables an object of the loaded shape has. */
WALK_INLINE __u32 ruby_shape_count(const struct ruby_reader *reader)
{
    return ruby_part(reader, reader->vm.shape.count) & reader->vm.shape_count_mask;
}

WALK_INLINE __u64 hidden_ivar_in_table(struct ruby_reader *reader, __u64 table, __u64 id)
{
    const struct vm *vm = &reader->vm;
    if (!ruby_load(reader, table, vm->st.size))
        return 0;
    __u64 count = ruby_word(reader, vm->st.bound);
    count = count < HIDDEN_IVAR_ENTRIES ? count : HIDDEN_IVAR_ENTRIES;
    if (!ruby_load(reader, ruby_word(reader, vm->st.entries), count * sizeof(struct st_entry)))
        return 0;
    const struct st_entry *entries = (const struct st_entry *)reader->copy;
    WALK_LOOP
    for (__u64 i = 0; i < HIDDEN_IVAR_ENTRIES && i < count; i++)
        if (entries[i].key == id && entries[i].hash != ~0ULL)
            return entries[i].value;
    return 0;
}

WALK_INLINE __u64 hidden_ivar_by_shape(struct ruby_reader *reader, __u64 class, __u64 values,
                                       __u64 id)
{
    const struct vm *vm = &reader->vm;
    __u32 shape = walk_read_word(class) >> CRUBY_SHAPE_ID_SHIFT;
    WALK_LOOP
    for (int i = 0; i < MAX_CLASS_SHAPES; i++) {
        if (!ruby_load_shape(reader, shape))
            return 0;
        __u64 count = ruby_shape_count(reader);
        if (!count || ruby_word(reader, vm->shape.name) == id)
            return count ? walk_read_word(values + (count - 1) * sizeof(__u64)) : 0;
        shape = ruby_part(reader, vm->shape.parent);
    }
    return 0;
}

enum class_fact {
    CLASS_NAME,     /* a String, unless it has none */
    CLASS_ATTACHED, /* of a singleton class: its one instance */
};

WALK_FUNCTION __u64 ruby_class_fact(walk_state state, __u64 class, int fact)
{
    struct ruby_reader *reader = ruby_reader_of(state);
    if (!reader)
        return 0;
    const struct vm *vm = &reader->vm;
    if (vm->class.name)
        return walk_read_word(class + (fact == CLASS_NAME ? vm->class.name : vm->class.attached));
    __u64 id = fact == CLASS_NAME ? vm->classpath_id : vm->attached_id;
    __u64 ivars = ruby_class_member(vm, class, vm->class.ivars);
    return vm->class_ext ? hidden_ivar_in_table(reader, ivars, id)
                         : hidden_ivar_by_shape(reader, class, ivars, id);
}

WALK_INLINE bool ruby_is_class_or_module(__u64 flags)
{
    return (flags & CRUBY_TYPE_MASK) == CRUBY_T_CLASS ||
           (flags & CRUBY_TYPE_MASK) == CRUBY_T_MODULE;
}

WALK_INLINE bool ruby_is_singleton_class(const struct vm *vm, __u64 flags)
{
    return (flags & CRUBY_TYPE_MASK) == CRUBY_T_CLASS && flags & vm->singleton_flag;
}
