/* CRuby's tables, which no header at hand describes. The walkers and the loader both read them. */
#pragma once

#include <linux/types.h>

/* symbol.c: ruby_global_symbols.ids is an Array of Arrays of [String, Symbol] pairs, by serial. */
#define SYMBOLS_IDS 16
#define IDS_PER_ARRAY 512

/* From 4.1 on both levels are T_DATA. A chunk's data is its size and capacity, then the pairs. */
#define IDS_CHUNK_HEADER 16

/* symbol.h: where a Symbol that is an object keeps its String. */
#define SYMBOL_STRING 24

/* st.c: an entry is a hash, a key and a value. A deleted one has all bits of its hash set. */
struct st_entry {
    __u64 hash;
    __u64 key;
    __u64 value;
};

/* id_table.c */
struct id_table {
    __s32 capacity;
    __s32 count;
    __s32 used;
    __u64 items;
};

struct id_table_item {
    __u32 serial;
    __u32 collided;
    __u64 value;
};

/* internal/hash.h: a Hash points at its table in 3.2, and from 3.3 on holds it. */
#define HASH_IS_ST_TABLE (1 << 15)
#define HASH_BOUND_SHIFT 20
#define HASH_BOUND_MASK 0xf
#define HASH_TABLE_POINTER 16
#define HASH_EMBEDDED_ST_TABLE 24
#define HASH_EMBEDDED_PAIRS 32
