/*
 * The native code that processes have mapped, and what BPF has been told of it. Processes whose
 * mappings are alike, as after a fork, share one `struct code_map`, which never changes.
 */
#pragma once

#include "base/map.h"
#include "codemap/library.h"
#include "proc/maps.h"

/* Further executable mappings of a process are not unwound. */
#define CODE_MAX_REGIONS 2048

struct region {
    uint64_t start;
    uint64_t end;
    uint64_t bias;
    struct library *library;
};

struct code_map {
    uint32_t references;
    uint32_t id;             /* the one that samples carry, once it is published */
    struct pool_range space; /* empty until then */
    uint64_t released_ns;
    size_t count;
    struct region regions[]; /* in order */
};

/* All zeroes but for the pool's storage is a new one. */
struct code {
    struct pool pool;
    bool pool_overflowed;
    struct map libraries; /* by key */
    struct map published; /* code maps, by id */
};

/* Every code map must have been released. */
void code_deinit(struct code *code);

/*
 * The library for an open file, which it takes over; `fd` is -1 for one that could not be opened.
 * `root` is the process's root directory. Each lasts until code_free_unused(), unless a code map
 * holds it.
 */
struct library *code_library(struct code *code, int fd, const char *path, int root);
struct library *code_vdso(struct code *code);

/*
 * Replaces `*map`, which may be NULL, by one in which `library` lies at `mapping`. Regions
 * that it overlaps have been unmapped. A NULL library stands for memory that is no file's.
 */
void code_map_add(struct code *code, struct code_map **map, struct library *library,
                  const struct mapping *mapping);

/* Builds the tables that its libraries need and lack, which takes milliseconds for each. */
void code_map_build_tables(struct code *code, const struct code_map *map);

/* Replaces `*map` by one that BPF can walk by. Returns its position in the pool, or 0 if full. */
uint32_t code_map_publish(struct code *code, struct code_map **map);

/* Each accepts NULL. */
struct code_map *code_map_share(struct code_map *map);
void code_map_release(struct code *code, struct code_map *map);
const struct region *code_map_find(const struct code_map *map, uint64_t address);

/* Frees what nothing has used for a while. Call it between batches of samples. */
void code_free_unused(struct code *code);
