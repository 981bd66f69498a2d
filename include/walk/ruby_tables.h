/*
 * Finds a key in any of Ruby's tables, by the hash of its text.
 *
 * A name has no ID until the program first mentions it, which may be just before it is set. So the
 * search goes through the entries, and reads the name of each ID that is new to it.
 */
#pragma once

#include "walk/ruby_markers.h"

/* What a search gives in place of a value. No Ruby has either as one. */
#define VALUE_MISSING (~0ULL << 8 | 0x10)
#define VALUE_FAILED WALK_NOWHERE

#define TABLE_FACTS 1024

/* A table is searched up to this many slots. */
#define TABLE_BATCH_ENTRIES 32
#define TABLE_BATCHES 32

enum table_key {
    KEY_IS_SERIAL,
    KEY_IS_ID,
    KEY_IS_OBJECT, /* a Symbol or a String, if it is to be found */
};

/* In every kind of table, an entry ends with its key and its value, or is only a key. */
struct table_search {
    __u64 seed; /* tells this process from others */
    __u64 entries;
    __u32 count;
    __u32 entry_words;
    __u32 key_kind; /* enum table_key */
    __u32 name;
    __u32 position; /* of the next entry to copy, or of the one that was found */
    __u64 value;

    __u64 facts[TABLE_FACTS]; /* half of a hash, and a number that is known about it */
    __u64 batch[128];
};

/* The includer says where a `walk_state` keeps this. */
WALK_INLINE struct table_search *table_search_of(walk_state state);

WALK_INLINE __u64 *fact_slot(struct table_search *search, __u64 key)
{
    return &search->facts[walk_bounded(key, TABLE_FACTS - 1)];
}

/* Zero if it is not known. */
WALK_INLINE __u32 recall_fact(struct table_search *search, __u64 key)
{
    __u64 fact = *fact_slot(search, key);
    return (fact ^ key) >> 32 ? 0 : (__u32)fact;
}

WALK_INLINE void keep_fact(struct table_search *search, __u64 key, __u32 number)
{
    *fact_slot(search, key) = (key & ~0ULL << 32) | number;
}

WALK_INLINE bool is_static_symbol(__u64 value)
{
    return (value & 0xff) == CRUBY_SYMBOL_FLAG;
}

/* The short_name_hash() of a key, or zero. */
WALK_FUNCTION __u32 table_key_name(walk_state state, __u64 key, int key_kind)
{
    struct ruby_reader *reader = ruby_reader_of(state);
    struct table_search *search = table_search_of(state);
    if (!reader || !search)
        return 0;
    __u64 serial = key_kind == KEY_IS_SERIAL ? (__u32)key
                   : key_kind == KEY_IS_ID   ? id_serial(&reader->vm, key)
                   : is_static_symbol(key)   ? id_serial(&reader->vm, key >> CRUBY_SYMBOL_SHIFT)
                                             : 0;
    if (!serial) {
        if (key_kind != KEY_IS_OBJECT ||
            !ruby_load_object(reader, key, SYMBOL_STRING + sizeof(__u64)))
            return 0;
        bool is_symbol = (ruby_flags(reader) & CRUBY_TYPE_MASK) == CRUBY_T_SYMBOL;
        return short_name_hash(
            ruby_hash_text(reader, is_symbol ? ruby_word(reader, SYMBOL_STRING) : key));
    }
    /* A serial is never used again, unlike the address of a Symbol that has none. */
    __u64 fact = hash_mix(search->seed, serial);
    __u32 name = recall_fact(search, fact);
    if (name)
        return name;
    __u64 string = ruby_name_of_serial(reader, serial), hash = ruby_hash_text(reader, string);
    if (hash)
        keep_fact(search, fact, short_name_hash(hash));
    return short_name_hash(hash);
}

/* Goes through up to `most` more entries. Nonzero once the search is over. */
WALK_FUNCTION int table_search_batch(walk_state state, __u32 most)
{
    struct table_search *search = table_search_of(state);
    if (!search || search->position >= search->count)
        return 1;
    __u64 count = search->count - search->position, entry_size = search->entry_words * 8ULL;
    count = count < most ? count : most;
    if (walk_read(search->batch, walk_bounded(count * entry_size, sizeof(search->batch) - 1),
                  search->entries + search->position * entry_size)) {
        search->value = VALUE_FAILED;
        return 1;
    }
    WALK_LOOP
    for (__u64 i = 0; i < TABLE_BATCH_ENTRIES && i < count; i++) {
        __u64 first = i * search->entry_words, last = first + search->entry_words - 1;
        __u64 key = search->batch[walk_bounded(last - (last > first), 127)];
        /* A deleted entry of an st_table has all bits of its hash set. */
        if (key && search->batch[walk_bounded(first, 127)] != ~0ULL &&
            table_key_name(state, key, (int)search->key_kind) == search->name) {
            search->value = search->batch[walk_bounded(last, 127)];
            return 1;
        }
        search->position++;
    }
    return 0;
}

/* Seeks the search's `name`. Tables that are filled alike have it where the last one did. */
WALK_FUNCTION __u64 table_find(walk_state state, __u64 entries, __u32 count, int entry_words,
                               int key_kind)
{
    struct ruby_reader *reader = ruby_reader_of(state);
    struct table_search *search = table_search_of(state);
    if (!reader || !search)
        return VALUE_FAILED;
    reader->has_failed = false;
    search->entries = entries;
    search->count = count;
    search->entry_words = entry_words;
    search->key_kind = key_kind;
    search->value = VALUE_MISSING;

    __u64 fact = hash_mix(~search->seed, search->name);
    search->position = recall_fact(search, fact) - 1;
    table_search_batch(state, 1);
    if (search->value != VALUE_MISSING)
        return search->value;
    search->position = 0;
    WALK_LOOP
    for (int i = 0; i < TABLE_BATCHES; i++)
        if (table_search_batch(state, TABLE_BATCH_ENTRIES))
            break;
    if (search->value == VALUE_MISSING)
        return reader->has_failed ? VALUE_FAILED : VALUE_MISSING;
    keep_fact(search, fact, search->position + 1);
    return search->value;
}

WALK_INLINE __u64 st_table_find(walk_state state, struct ruby_reader *reader, __u64 table,
                                enum table_key key_kind)
{
    const struct vm *vm = &reader->vm;
    if (!ruby_load(reader, table, vm->st.size))
        return table ? VALUE_FAILED : VALUE_MISSING;
    __u64 start = ruby_word(reader, vm->st.start);
    return table_find(state, ruby_word(reader, vm->st.entries) + start * sizeof(struct st_entry),
                      ruby_word(reader, vm->st.bound) - start, sizeof(struct st_entry) / 8,
                      key_kind);
}

WALK_INLINE __u64 id_table_find(walk_state state, struct ruby_reader *reader, __u64 table)
{
    if (!ruby_load(reader, table, sizeof(struct id_table)))
        return table ? VALUE_FAILED : VALUE_MISSING;
    return table_find(state, ruby_word(reader, __builtin_offsetof(struct id_table, items)),
                      (__u32)ruby_word(reader, 0), sizeof(struct id_table_item) / 8, KEY_IS_SERIAL);
}

/* A Hash is an array of pairs while it is small, and then an st_table. */
WALK_INLINE __u64 ruby_hash_find(walk_state state, struct ruby_reader *reader, __u64 hash)
{
    if (!ruby_load_object(reader, hash, HASH_TABLE_POINTER + sizeof(__u64)))
        return ruby_is_object(hash) ? VALUE_FAILED : VALUE_MISSING;
    __u64 flags = ruby_flags(reader), pointer = ruby_word(reader, HASH_TABLE_POINTER);
    bool embedded = reader->vm.hashes_are_embedded;
    if ((flags & CRUBY_TYPE_MASK) != CRUBY_T_HASH)
        return VALUE_FAILED;
    if (flags & HASH_IS_ST_TABLE)
        return st_table_find(state, reader, embedded ? hash + HASH_EMBEDDED_ST_TABLE : pointer,
                             KEY_IS_OBJECT);
    return table_find(state, embedded ? hash + HASH_EMBEDDED_PAIRS : pointer,
                      flags >> HASH_BOUND_SHIFT & HASH_BOUND_MASK, reader->vm.hash_pair_words,
                      KEY_IS_OBJECT);
}

/* Thread.current[name], or else Fiber[name], which the fiber may have inherited. */
WALK_INLINE __u64 ruby_fiber_local(walk_state state, struct ruby_reader *reader, __u64 ec)
{
    const struct vm *vm = &reader->vm;
    if (!vm->ec.locals)
        return VALUE_MISSING;
    if (!ruby_load(reader, ec, vm->ec.size))
        return VALUE_FAILED;
    __u64 locals = ruby_word(reader, vm->ec.locals);
    __u64 storage = vm->ec.storage ? ruby_word(reader, vm->ec.storage) : 0;
    __u64 value = vm->locals_are_st_table ? st_table_find(state, reader, locals, KEY_IS_ID)
                                          : id_table_find(state, reader, locals);
    return value == VALUE_MISSING || value == vm->nil ? ruby_hash_find(state, reader, storage)
                                                      : value;
}
