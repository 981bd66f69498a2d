/* What no header at hand tells of the insides of objects. A WORD is an index among a struct's
 * words. */
#pragma once

#include "cruby.h"
#include "layout/layout.h"

#define USER_FLAG(number) (1ULL << (CRUBY_USER_SHIFT + (number)))

/* string.c: the bytes are a C literal's. */
#define STRING_IS_STATIC USER_FLAG(18)

/* array.c: others share this Array's items, and it counts them in place of its capacity. */
static inline uint64_t array_shared_root_flag(struct ruby_version version)
{
    return ruby_version_at_least(version, 3, 2) ? USER_FLAG(12) : USER_FLAG(5);
}

/* internal/hash.h */
#define HASH_SMALL_PAIRS 8

static inline uint32_t hash_default_word(struct ruby_version version)
{
    return ruby_version_at_least(version, 3, 3) ? 2 : ruby_version_at_least(version, 2, 7) ? 3 : 4;
}

/* st.c, set_table.c: a table begins with the logarithms of its sizes. A small one has no bins. */
struct table_powers {
    uint8_t entries;
    uint8_t bins;
    uint8_t bin_size;
};

#define TABLE_MAX_POWER_WITHOUT_BINS 4

/* internal/set_table.h, from 4.0 on. An entry is a hash and a key. */
struct set_table {
    uint64_t powers;
    uint64_t type;
    uint64_t count;
    uint64_t start;
    uint64_t bound;
    uint64_t entries;
};

#define SET_ENTRY_WORDS 2

/* internal/struct.h: from 4.0 on, the object that has its variables follows either form. */
#define STRUCT_EMBEDDED_WORD 2
#define STRUCT_LENGTH_WORD 2
#define STRUCT_POINTER_WORD 3

/* Zero if the members are not in the slot. */
static inline uint64_t struct_embedded_length(struct ruby_version version, uint64_t flags)
{
    return flags / USER_FLAG(1) & (ruby_version_at_least(version, 3, 3) ? 0x7f : 0x03);
}

/* internal/bignum.h */
#define BIGNUM_IS_EMBEDDED USER_FLAG(2)
#define BIGNUM_LENGTH_WORD 2
#define BIGNUM_DIGIT_SIZE 4

/* symbol.h */
#define SYMBOL_ID_WORD 4

/* id.h: the bits of an ID below its serial. */
#define ID_IS_STATIC 0x01
#define ID_OF_GLOBAL 0x06

/* rtypeddata.h: up to 3.4 `typed_flag` says both. Later the flags and the type's low bit do. */
#define DATA_MAX_TYPED_FLAG 3
#define DATA_TYPED_FLAG_EMBEDDED 2
#define DATA_IS_TYPED (1 << 6)
#define DATA_TYPE_EMBEDDED 1

/* From 3.3 on, a type with this flag has a list of offsets in place of its marking function. */
#define DATA_TYPE_DECLARES_REFERENCES USER_FLAG(2)
#define DATA_REFERENCES_END UINT64_MAX

/* constant.h */
#define CONSTANT_ENTRY_VALUE_WORD 1

/* variable.c: an entry of rb_global_tbl. Its variable has the value, or a C variable's address. */
struct global_entry {
    uint64_t variable;
    uint64_t id;
};

#define GLOBAL_VARIABLE_DATA_WORD 1

/* variable.h: up to 3.4, the variables of a String, an Array and so on follow a 32-bit count. */
#define GENERIC_IVARS_WORD 1
