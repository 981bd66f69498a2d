/* Reads Ruby's structs at the offsets that the loader found. */
#pragma once

#include "cruby.h"
#include "cruby_tables.h"
#include "vm.h"
#include "walk/target.h"

/* Linux 5.10 allows no variable offsets on BPF's stack, so structs are copied to here. */
struct ruby_reader {
    struct vm vm;
    __u64 copy[VM_MAX_STRUCT / 8];

    /*
     * Set by a load that fails, as one may while the heap is compacted. A search clears it first,
     * and then does not take a name that it could not read for one that differs.
     */
    bool has_failed;
};

/* Copies the first `size` bytes of a struct, in place of the one before. */
WALK_INLINE bool ruby_load(struct ruby_reader *reader, __u64 address, __u32 size)
{
    if (!address)
        return false;
    if (!walk_read(reader->copy, walk_bounded(size, VM_MAX_STRUCT - 1), address))
        return true;
    reader->has_failed = true;
    return false;
}

WALK_INLINE __u64 ruby_word(const struct ruby_reader *reader, __u32 offset)
{
    return reader->copy[walk_bounded(offset, VM_MAX_STRUCT - 8) / 8];
}

/* A member of up to four bytes, with whatever follows it in its word above it. */
WALK_INLINE __u32 ruby_part(const struct ruby_reader *reader, __u32 offset)
{
    return ruby_word(reader, offset) >> offset % 8 * 8;
}

/* Neither nil, true, false, a small number nor a static symbol. nil is 8 up to 3.1. */
WALK_INLINE bool ruby_is_object(__u64 value)
{
    return value > 8 && !(value & 7);
}

WALK_INLINE __u64 ruby_flags(const struct ruby_reader *reader)
{
    return ruby_word(reader, 0);
}

WALK_INLINE bool ruby_load_object(struct ruby_reader *reader, __u64 value, __u32 size)
{
    if (!ruby_is_object(value) || !ruby_load(reader, value, size))
        return false;
    if ((ruby_flags(reader) & CRUBY_TYPE_MASK) != CRUBY_T_MOVED)
        return true;
    reader->has_failed = true;
    return false;
}

struct ruby_bytes {
    __u64 address;
    __u64 length;
};

/* Where a String keeps its bytes, as RSTRING_PTR() and RSTRING_LEN() tell. */
WALK_INLINE bool ruby_locate_string(struct ruby_reader *reader, __u64 value,
                                    struct ruby_bytes *bytes)
{
    const struct vm *vm = &reader->vm;
    if (!ruby_load_object(reader, value, vm->string.size))
        return false;
    __u64 flags = ruby_flags(reader);
    if ((flags & CRUBY_TYPE_MASK) != CRUBY_T_STRING)
        return false;

    bytes->length = ruby_word(reader, vm->string.length);
    bytes->address = ruby_word(reader, vm->string.pointer);
    if (!(flags & CRUBY_STRING_ON_HEAP)) {
        bytes->address = value + vm->string.embedded;
        if (vm->string_length_mask)
            bytes->length = (flags & vm->string_length_mask) >> CRUBY_STRING_LENGTH_SHIFT;
    }
    return true;
}

/* Zero unless `array` is an Array that long. */
WALK_INLINE __u64 ruby_item_of(struct ruby_reader *reader, __u64 array, __u64 index)
{
    const struct vm *vm = &reader->vm;
    if (!ruby_load_object(reader, array, vm->array.size) ||
        (ruby_flags(reader) & CRUBY_TYPE_MASK) != CRUBY_T_ARRAY)
        return 0;
    __u64 length = ruby_word(reader, vm->array.length),
          items = ruby_word(reader, vm->array.pointer);
    if (ruby_flags(reader) & CRUBY_ARRAY_EMBEDDED) {
        length = (ruby_flags(reader) & vm->array_length_mask) >> CRUBY_ARRAY_LENGTH_SHIFT;
        items = array + vm->array_embedded;
    }
    return index < length ? walk_read_word(items + index * sizeof(__u64)) : 0;
}

WALK_INLINE __u64 id_serial(const struct vm *vm, __u64 id)
{
    return id > vm->last_operator_id ? id >> CRUBY_ID_SHIFT : id;
}

/* Where the struct of a T_DATA is, if it lies outside its slot. Zero for any other object. */
WALK_INLINE __u64 ruby_data_pointer(struct ruby_reader *reader, __u64 value)
{
    __u32 member = reader->vm.wait.data_pointer;
    return ruby_load_object(reader, value, member + sizeof(__u64)) &&
                   (ruby_flags(reader) & CRUBY_TYPE_MASK) == CRUBY_T_DATA
               ? ruby_word(reader, member)
               : 0;
}

WALK_INLINE __u64 ruby_load_word(struct ruby_reader *reader, __u64 address)
{
    return ruby_load(reader, address, sizeof(__u64)) ? ruby_word(reader, 0) : 0;
}

/* Mirrors get_id_serial_entry() of Ruby 4.1. */
WALK_INLINE __u64 name_in_id_directory(struct ruby_reader *reader, __u64 ids, __u64 serial)
{
    const struct vm *vm = &reader->vm;
    if (!ruby_load(reader, ruby_data_pointer(reader, ids), vm->ids.size) ||
        serial / IDS_PER_ARRAY >= ruby_word(reader, vm->ids.chunk_count))
        return 0;
    __u64 place = ruby_word(reader, vm->ids.chunks) + serial / IDS_PER_ARRAY * sizeof(__u64);
    __u64 chunk = ruby_data_pointer(reader, ruby_load_word(reader, place));
    if (ruby_load_word(reader, chunk) != IDS_PER_ARRAY)
        return 0;
    return ruby_load_word(reader, chunk + IDS_CHUNK_HEADER + vm->ids.entry_name +
                                      serial % IDS_PER_ARRAY * vm->ids.entry_size);
}

/* The String that rb_id2str() gives. */
WALK_INLINE __u64 ruby_name_of_serial(struct ruby_reader *reader, __u64 serial)
{
    __u64 ids = walk_read_word(reader->vm.symbols + SYMBOLS_IDS);
    if (unlikely(reader->vm.ids.size))
        return name_in_id_directory(reader, ids, serial);
    __u64 pairs = ruby_item_of(reader, ids, serial / IDS_PER_ARRAY);
    return ruby_item_of(reader, pairs, 2 * (serial % IDS_PER_ARRAY));
}

/* An iseq's `pathobj` is its path, or an embedded Array of that and its real path. */
WALK_INLINE __u64 ruby_path_of(struct ruby_reader *reader, __u64 pathobj)
{
    __u32 first = reader->vm.array_embedded;
    if (ruby_load_object(reader, pathobj, first + sizeof(__u64)) &&
        (ruby_flags(reader) & CRUBY_TYPE_MASK) == CRUBY_T_ARRAY)
        return ruby_word(reader, first);
    return pathobj;
}
