/* What the readers of objects' sizes and references share: copies of slots, and lists of words. */
#pragma once

#include "base/map.h"
#include "ruby/object_format.h"
#include "ruby/objects.h"

/* No object has a member that matters further into its slot, but for lists of values. */
#define OBJECT_HEADER_WORDS 10

struct ruby_object {
    uint64_t address;
    const uint64_t *words; /* a copy of the slot, or of its first OBJECT_HEADER_WORDS */
    uint32_t size;         /* of the slot */
};

/* Zero if that is outside the slot. */
static inline uint64_t object_word(const struct ruby_object *object, uint32_t index)
{
    return index < OBJECT_HEADER_WORDS && index * sizeof(uint64_t) < object->size
               ? object->words[index]
               : 0;
}

static inline uint64_t object_type(const struct ruby_object *object)
{
    return object->words[0] & CRUBY_TYPE_MASK;
}

static inline uint64_t object_member(const struct ruby *ruby, const struct ruby_object *object,
                                     enum member_id id)
{
    return object_word(object, layout_offset(&ruby->vm->layout, id) / sizeof(uint64_t));
}

static inline uint64_t word_address(uint64_t base, uint64_t index)
{
    return base + index * sizeof(uint64_t);
}

enum reference_kind {
    REFERENCE_PLAIN,
    REFERENCE_KEY,     /* of a Hash */
    REFERENCE_DEFAULT, /* a Hash's default value or block */
    REFERENCE_CLASS,
    REFERENCE_SELF, /* of a block or a frame */
    REFERENCE_FIBER_STORAGE,

    /* These have an ID. */
    REFERENCE_VARIABLE, /* an instance or class variable, or a hidden one of the VM's */
    REFERENCE_MEMBER,   /* of a Struct or a Data */
    REFERENCE_CONSTANT,
    REFERENCE_LOCAL,
    REFERENCE_FIBER_LOCAL,
    REFERENCE_GLOBAL,
    REFERENCE_KIND_COUNT,
};

struct reference {
    uint64_t value; /* it looks like an object's address, and may be anything */
    uint64_t id;
    enum reference_kind kind;
};

struct reference_visitor {
    void (*visit)(void *context, const struct reference *reference);
    void *context;
};

/* Begin with `ruby` and `budget`, and zeroes. */
struct object_reader {
    const struct ruby *ruby;
    struct reference_visitor visitor;
    uint64_t budget; /* how many more words of lists may be read: their lengths may be corrupt */
    bool has_failed; /* something was unreadable or made no sense. The caller clears it */
    struct map generic_ivars;  /* by object: where it has the variables that its slot has not */
    struct map data_types;     /* by rb_data_type_t */
    struct map struct_members; /* by class */
};

void object_reader_deinit(struct object_reader *reader);

/* Takes that many words from the budget, or fails. */
bool reader_spend(struct object_reader *reader, uint64_t words);

/* Each gives zeroes if it fails. */
bool reader_read(struct object_reader *reader, uint64_t address, void *into, size_t size);
uint64_t reader_word(struct object_reader *reader, uint64_t base, uint64_t index);

static inline bool may_be_object(uint64_t value)
{
    return value > sizeof(uint64_t) && !(value % sizeof(uint64_t));
}

static inline void reader_refer(struct object_reader *reader, uint64_t value,
                                enum reference_kind kind, uint64_t id)
{
    if (may_be_object(value))
        reader->visitor.visit(reader->visitor.context, &(struct reference){value, id, kind});
}

/* Each of `count` words at `address` is a plain reference. */
void reader_refer_to_all(struct object_reader *reader, uint64_t address, uint64_t count);

/* A list of items of a few words each, copied a part at a time. */
struct item_list {
    struct object_reader *reader;
    uint64_t address; /* these two are of what has not been copied yet */
    uint64_t count;
    uint32_t item_words;
    bool has_hashes; /* an item begins with one, which also tells whether it was deleted */
    const uint64_t *next;
    const uint64_t *end;
    uint64_t words[3072];
};

void items_open(struct item_list *list, struct object_reader *reader, uint64_t address,
                uint64_t count, uint32_t item_words);

/* A table at zero is empty. Items are a struct st_entry, id_table_item, or a hash and a key. */
void items_open_st_table(struct item_list *list, struct object_reader *reader, uint64_t table);
void items_open_id_table(struct item_list *list, struct object_reader *reader, uint64_t table);
void items_open_set_table(struct item_list *list, struct object_reader *reader, uint64_t table);

/* NULL at the end, or once the reader has failed at it. */
const uint64_t *items_next(struct item_list *list);

/* The ID whose serial is the key of an item of an rb_id_table; zero if the item is free. */
static inline uint64_t id_of_item(const uint64_t *item)
{
    return (uint64_t)(uint32_t)item[0] << CRUBY_ID_SHIFT;
}

/* Each value of an st_table whose keys are IDs, or of an rb_id_table, is a reference. */
void reader_refer_to_st_table(struct object_reader *reader, uint64_t table,
                              enum reference_kind kind);
void reader_refer_to_id_table(struct object_reader *reader, uint64_t table,
                              enum reference_kind kind);
