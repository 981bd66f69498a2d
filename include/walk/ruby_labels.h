/*
 * Copies the values of Thread.current[KEY] and Fiber[KEY].
 *
 * A key has no ID until the program first mentions it, which may be just before it is set. So the
 * walker goes through all of a fiber's variables, and reads the name of each that is new to it.
 */
#pragma once

#include "label_values.h"
#include "walk/ruby_reader.h"

#define KNOWN_KEYS 256
#define KNOWN_KEY_INDEX 0xfULL

/* A fiber's table is searched up to this many slots. */
#define LABEL_BATCH_ENTRIES 32
#define LABEL_BATCHES 32

struct label_search {
    __u64 seed; /* tells this process from others */
    struct label_keys keys;
    struct label_value values[MAX_LABELS];

    __u64 found[MAX_LABELS];
    __u64 entries; /* the next to copy */
    __u64 left;
    __u32 entry_words; /* in every kind of table, an entry ends with its key and its value */
    __u32 key_kind;    /* enum table_key */
    struct ruby_bytes bytes;
    __u64 name[LABEL_KEY_SIZE / 8];
    __u64 known[KNOWN_KEYS]; /* a hash of a key, with what label_index() gave in its low bits */
    __u64 batch[128];
};

enum table_key {
    KEY_IS_SERIAL,
    KEY_IS_ID,
    KEY_IS_SYMBOL,
};

/* The includer says where a `walk_state` keeps this. */
WALK_INLINE struct label_search *label_search_of(walk_state state);

WALK_INLINE bool is_static_symbol(__u64 value)
{
    return (value & 0xff) == CRUBY_SYMBOL_FLAG;
}

/* Locates the text of a String or a Symbol, or if `serial` is not zero, of that ID. */
WALK_FUNCTION int label_locate_text(walk_state state, __u64 value, __u64 serial)
{
    struct ruby_reader *reader = ruby_reader_of(state);
    struct label_search *search = label_search_of(state);
    if (!reader || !search)
        return false;
    if (is_static_symbol(value))
        serial = id_serial(&reader->vm, value >> CRUBY_SYMBOL_SHIFT);
    if (serial)
        value = ruby_name_of_serial(reader, serial);
    else if (ruby_load_object(reader, value, SYMBOL_STRING + sizeof(__u64)) &&
             (ruby_flags(reader) & CRUBY_TYPE_MASK) == CRUBY_T_SYMBOL)
        value = ruby_word(reader, SYMBOL_STRING);
    return ruby_locate_string(reader, value, &search->bytes);
}

/* One more than the index of the key whose text was located, or zero if it is none of them. */
WALK_FUNCTION int label_index(walk_state state)
{
    struct label_search *search = label_search_of(state);
    if (!search || search->bytes.length >= LABEL_KEY_SIZE)
        return 0;
    __builtin_memset(search->name, 0, sizeof(search->name));
    walk_read(search->name, walk_bounded(search->bytes.length, LABEL_KEY_SIZE - 1),
              search->bytes.address);
    __u64 hash = label_key_hash(search->name);
    for (int i = 0; i < MAX_LABELS; i++)
        if (search->keys.hashes[i] == hash)
            return i + 1;
    return 0;
}

WALK_FUNCTION int label_take_value(walk_state state, __u64 index, __u64 value)
{
    struct ruby_reader *reader = ruby_reader_of(state);
    struct label_search *search = label_search_of(state);
    if (!reader || !search)
        return 0;
    struct label_value *label = &search->values[walk_bounded(index, MAX_LABELS - 1)];
    if (!value) {
        label->kind = LABEL_UNSET;
    } else if (value & CRUBY_FIXNUM_FLAG) {
        label->kind = LABEL_INTEGER;
        label->integer = (__s64)value >> 1;
    } else if (label_locate_text(state, value, 0)) {
        bool fits = search->bytes.length < LABEL_VALUE_SIZE;
        label->kind = fits ? LABEL_TEXT : LABEL_CUT_TEXT;
        label->length = fits ? search->bytes.length : LABEL_VALUE_SIZE - 1;
        walk_read(label->text, walk_bounded(label->length, LABEL_VALUE_SIZE - 1),
                  search->bytes.address);
    } else {
        label->kind = value == CRUBY_TRUE ? LABEL_TRUE : LABEL_OTHER;
    }
    return 0;
}

WALK_FUNCTION int label_take_entry(walk_state state, __u64 key, __u64 value)
{
    struct ruby_reader *reader = ruby_reader_of(state);
    struct label_search *search = label_search_of(state);
    if (!reader || !search)
        return 0;
    __u64 serial = search->key_kind == KEY_IS_SERIAL ? (__u32)key
                   : search->key_kind == KEY_IS_ID   ? id_serial(&reader->vm, key)
                   : is_static_symbol(key) ? id_serial(&reader->vm, key >> CRUBY_SYMBOL_SHIFT)
                                           : 0;
    if (!serial && search->key_kind != KEY_IS_SYMBOL)
        return 0;

    /* A serial is never used again, unlike the address of a Symbol that has none. */
    __u64 hash = hash_mix(search->seed, serial) & ~KNOWN_KEY_INDEX;
    __u64 *known = &search->known[walk_bounded(hash >> 32, KNOWN_KEYS - 1)];
    if (!serial || (*known & ~KNOWN_KEY_INDEX) != hash) {
        if (!label_locate_text(state, serial ? 0 : key, serial))
            return 0;
        *known = hash | (__u64)label_index(state);
    }
    if (*known & KNOWN_KEY_INDEX && value != reader->vm.nil)
        search->found[walk_bounded((*known & KNOWN_KEY_INDEX) - 1, MAX_LABELS - 1)] = value;
    return 0;
}

/* Nonzero when the table has been gone through. */
WALK_FUNCTION int label_take_batch(walk_state state)
{
    struct label_search *search = label_search_of(state);
    if (!search || !search->left)
        return 1;
    __u64 count = search->left < LABEL_BATCH_ENTRIES ? search->left : LABEL_BATCH_ENTRIES;
    __u64 size = walk_bounded(count * search->entry_words * 8, sizeof(search->batch) - 1);
    if (walk_read(search->batch, size, search->entries))
        return 1;
    search->entries += size;
    search->left -= count;
    WALK_LOOP
    for (__u64 i = 0; i < LABEL_BATCH_ENTRIES && i < count; i++) {
        __u64 first = i * search->entry_words, last = first + search->entry_words - 1;
        __u64 key = search->batch[walk_bounded(last - 1, 127)];
        /* A deleted entry of an st_table has all bits of its hash set. */
        if (key && search->batch[walk_bounded(first, 127)] != ~0ULL)
            label_take_entry(state, key, search->batch[walk_bounded(last, 127)]);
    }
    return !search->left;
}

WALK_FUNCTION int label_take_table(walk_state state, __u64 entries, __u64 count, int entry_words,
                                   int key_kind)
{
    struct label_search *search = label_search_of(state);
    if (!search)
        return 0;
    search->entries = entries;
    search->left = count;
    search->entry_words = entry_words;
    search->key_kind = key_kind;
    WALK_LOOP
    for (int i = 0; i < LABEL_BATCHES; i++)
        if (label_take_batch(state))
            break;
    return 0;
}

WALK_INLINE void take_st_table(walk_state state, struct ruby_reader *reader, __u64 table,
                               enum table_key key_kind)
{
    const struct vm *vm = &reader->vm;
    if (!ruby_load(reader, table, vm->st.size))
        return;
    __u64 start = ruby_word(reader, vm->st.start);
    label_take_table(state, ruby_word(reader, vm->st.entries) + start * sizeof(struct st_entry),
                     ruby_word(reader, vm->st.bound) - start, sizeof(struct st_entry) / 8,
                     key_kind);
}

/* Fiber.current.storage is a Hash: an array of pairs while it is small, and then an st_table. */
WALK_INLINE void take_fiber_storage(walk_state state, struct ruby_reader *reader, __u64 hash)
{
    if (!ruby_load_object(reader, hash, HASH_TABLE_POINTER + sizeof(__u64)))
        return;
    __u64 flags = ruby_flags(reader), pointer = ruby_word(reader, HASH_TABLE_POINTER);
    bool embedded = reader->vm.hashes_are_embedded;
    if ((flags & CRUBY_TYPE_MASK) != CRUBY_T_HASH)
        return;
    if (flags & HASH_IS_ST_TABLE)
        take_st_table(state, reader, embedded ? hash + HASH_EMBEDDED_ST_TABLE : pointer,
                      KEY_IS_SYMBOL);
    else
        label_take_table(state, embedded ? hash + HASH_EMBEDDED_PAIRS : pointer,
                         flags >> HASH_BOUND_SHIFT & HASH_BOUND_MASK, 2, KEY_IS_SYMBOL);
}

/*
 * Fills in the search's `values`, given its seed and keys. Where a key is in both tables, the
 * fiber's own variable wins over the storage that it may have inherited. Returns whether the key of
 * --when, if there is one, is set.
 */
WALK_FUNCTION int ruby_read_labels(walk_state state, __u64 ec)
{
    struct ruby_reader *reader = ruby_reader_of(state);
    struct label_search *search = label_search_of(state);
    if (!reader || !search)
        return false;
    const struct vm *vm = &reader->vm;
    __builtin_memset(search->found, 0, sizeof(search->found));

    if (vm->ec.locals && ruby_load(reader, ec, vm->ec.size)) {
        __u64 locals = ruby_word(reader, vm->ec.locals);
        if (vm->ec.storage)
            take_fiber_storage(state, reader, ruby_word(reader, vm->ec.storage));
        if (vm->locals_are_st_table)
            take_st_table(state, reader, locals, KEY_IS_ID);
        else if (ruby_load(reader, locals, sizeof(struct id_table)))
            label_take_table(state, ruby_word(reader, __builtin_offsetof(struct id_table, items)),
                             (__u32)ruby_word(reader, 0), sizeof(struct id_table_item) / 8,
                             KEY_IS_SERIAL);
    }
    WALK_LOOP
    for (__u32 i = 0; i < MAX_LABELS && i < search->keys.count; i++)
        label_take_value(state, i, search->found[i]);
    __u32 required = search->keys.required;
    return !required ||
           search->values[walk_bounded(required - 1, MAX_LABELS - 1)].kind != LABEL_UNSET;
}
