#include "ruby/object_size.h"

#include "cruby_tables.h"
#include "ruby/typed_data.h"
#include "ruby/variables.h"

/* No buffer or table is taken to be larger than 64 GiB. */
#define MAX_POWER 36
#define MAX_BYTES (1ULL << MAX_POWER)
#define IMPLAUSIBLE (MAX_BYTES + 1)

static uint64_t bytes_of(uint64_t count, size_t size)
{
    return count > MAX_BYTES ? IMPLAUSIBLE : count * size;
}

static uint64_t bytes_of_words(uint64_t count)
{
    return bytes_of(count, sizeof(uint64_t));
}

/* Its entries and its bins, from its first word. */
static uint64_t table_bytes(uint64_t first_word, size_t entry_size)
{
    struct table_powers powers;
    memcpy(&powers, &first_word, sizeof(powers));
    if (powers.entries > MAX_POWER || powers.bins + powers.bin_size > MAX_POWER)
        return IMPLAUSIBLE;
    bool has_bins = powers.entries > TABLE_MAX_POWER_WITHOUT_BINS;
    return (entry_size << powers.entries) + (has_bins ? 1ULL << powers.bins << powers.bin_size : 0);
}

static uint64_t st_table_bytes(struct object_reader *reader, uint64_t table)
{
    return reader->ruby->vm->walker.st.size +
           table_bytes(reader_word(reader, table, 0), sizeof(struct st_entry));
}

static uint64_t ivar_bytes(struct object_reader *reader, const struct ruby_object *object)
{
    struct ivar_storage storage = ruby_ivar_storage(reader, object);
    switch (storage.form) {
    case IVARS_IN_ARRAY:
        return bytes_of_words(storage.capacity);
    case IVARS_IN_ST_TABLE:
        return st_table_bytes(reader, storage.address);
    case IVARS_IN_ID_TABLE:
        return sizeof(struct id_table) +
               (uint32_t)reader_word(reader, storage.address, 0) * sizeof(struct id_table_item);
    default:
        return 0;
    }
}

/* Shared bytes count for the String that owns them. */
static uint64_t string_bytes(const struct layout *layout, const struct ruby_object *string)
{
    uint64_t not_owned = layout->constants[CONSTANT_SHARED_FLAG] | STRING_IS_STATIC;
    if (!(string->words[0] & CRUBY_STRING_ON_HEAP) || string->words[0] & not_owned)
        return 0;
    return object_word(string, CRUBY_STRING_CAPACITY_WORD) + 1;
}

static uint64_t array_bytes(const struct ruby *ruby, const struct ruby_object *array)
{
    const struct layout *layout = &ruby->vm->layout;
    if (array->words[0] & (CRUBY_ARRAY_EMBEDDED | layout->constants[CONSTANT_SHARED_FLAG]))
        return 0;
    return bytes_of_words(array->words[0] & array_shared_root_flag(layout->version)
                              ? object_member(ruby, array, MEMBER_ARRAY_LENGTH)
                              : object_word(array, CRUBY_ARRAY_CAPACITY_WORD));
}

static uint64_t hash_table_bytes(struct object_reader *reader, const struct ruby_object *hash)
{
    const struct vm *vm = &reader->ruby->vm->walker;
    bool is_small = !(hash->words[0] & HASH_IS_ST_TABLE);
    if (vm->hashes_are_embedded)
        return is_small ? 0
                        : table_bytes(object_word(hash, HASH_EMBEDDED_ST_TABLE / sizeof(uint64_t)),
                                      sizeof(struct st_entry));
    uint64_t table = object_word(hash, HASH_TABLE_POINTER / sizeof(uint64_t));
    if (!table)
        return 0;
    return is_small ? bytes_of_words((uint64_t)HASH_SMALL_PAIRS * vm->hash_pair_words)
                    : st_table_bytes(reader, table);
}

static uint64_t set_bytes(struct object_reader *reader, const struct ruby_object *object)
{
    if (ruby_data_form(reader, object) != DATA_SET)
        return 0;
    return table_bytes(reader_word(reader, ruby_data_struct(reader->ruby, object), 0),
                       bytes_of_words(SET_ENTRY_WORDS));
}

static uint64_t bytes_outside_slot(struct object_reader *reader, const struct ruby_object *object)
{
    const struct layout *layout = &reader->ruby->vm->layout;
    uint64_t flags = object->words[0];
    switch (object_type(object)) {
    case CRUBY_T_OBJECT:
        return ivar_bytes(reader, object);
    case CRUBY_T_STRING:
        return string_bytes(layout, object);
    case CRUBY_T_ARRAY:
        return array_bytes(reader->ruby, object);
    case CRUBY_T_HASH:
        return hash_table_bytes(reader, object);
    case CRUBY_T_STRUCT:
        return struct_embedded_length(layout->version, flags)
                   ? 0
                   : bytes_of_words(object_word(object, STRUCT_LENGTH_WORD));
    case CRUBY_T_BIGNUM:
        return flags & BIGNUM_IS_EMBEDDED
                   ? 0
                   : bytes_of(object_word(object, BIGNUM_LENGTH_WORD), BIGNUM_DIGIT_SIZE);
    case CRUBY_T_DATA:
        return set_bytes(reader, object);
    case CRUBY_T_IMEMO:
        return ruby_is_fields(reader->ruby, flags) ? ivar_bytes(reader, object) : 0;
    default:
        return 0;
    }
}

uint64_t ruby_object_size(struct object_reader *reader, const struct ruby_object *object)
{
    uint64_t outside = bytes_outside_slot(reader, object);
    reader->has_failed |= outside > MAX_BYTES;
    return object->size + (reader->has_failed ? 0 : outside);
}
