/* A census of a heap: its objects by class, and what holds them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

/* Those past these limits are only added up. */
#define MAX_HOLDERS 100
#define MAX_CHAINS 5

/* The first two count old objects. */
struct amount {
    uint64_t objects;
    uint64_t bytes;
    uint64_t young_objects;
    uint64_t young_bytes;
};

static inline void amount_add(struct amount *sum, struct amount more)
{
    sum->objects += more.objects;
    sum->bytes += more.bytes;
    sum->young_objects += more.young_objects;
    sum->young_bytes += more.young_bytes;
}

/* A part that shrank wraps around: read it as signed. */
static inline struct amount amount_less(struct amount a, struct amount b)
{
    return (struct amount){a.objects - b.objects, a.bytes - b.bytes,
                           a.young_objects - b.young_objects, a.young_bytes - b.young_bytes};
}

static inline void amount_count(struct amount *sum, bool is_old, uint64_t bytes)
{
    amount_add(sum, is_old ? (struct amount){1, bytes, 0, 0} : (struct amount){0, 0, 1, bytes});
}

static inline uint64_t all_objects(struct amount amount)
{
    return amount.objects + amount.young_objects;
}

static inline uint64_t all_bytes(struct amount amount)
{
    return amount.bytes + amount.young_bytes;
}

struct chain {
    char *text; /* "Store::SESSIONS -> Hash -> Session" */
    struct amount amount;
};

/* A root, and what it holds. */
struct holder {
    char *path; /* "Store::SESSIONS" */
    struct amount amount;
    VEC(struct chain) chains; /* most bytes first, old and young together */
};

typedef VEC(struct holder) holder_list;

struct census_class {
    char *name;
    struct amount amount;
    holder_list holders;      /* most bytes first, old and young together */
    uint64_t other_holders;   /* how many more there are, */
    struct amount other_held; /* and what they hold */
    struct holder unknown;    /* the rest. It has no `path` */
};

/* What could not be read: each is a count. */
#define CENSUS_GAPS(X)                                                                             \
    X(PAGES, "unreadable_pages",                                                                   \
      "pages that were freed meanwhile or unreadable, and are left out")                           \
    X(OBJECTS, "unreadable_objects", "objects whose class was unreadable, and which are left out") \
    X(SIZES, "unsized_objects", "objects whose size was unreadable, and whose slot alone counts")  \
    X(REFERENCES, "unfollowed_objects", "objects whose references were not all readable")          \
    X(CHANGED, "changed_objects", "old objects that were freed or moved before they were reached") \
    X(ROOTS, "unreadable_roots", "tables of roots or stacks that were not all readable")           \
    X(CHAINS, "shortened_chains", "objects whose chain is shortened, as there were too many")

#define X(id, key, meaning) GAP_##id,
enum census_gap {
    CENSUS_GAPS(X) GAP_COUNT
};
#undef X

struct census {
    uint64_t pid;
    uint64_t unix_ns;
    char ruby[16];
    uint64_t gc_runs;
    uint64_t major_gc_runs;
    uint64_t major_gc_runs_during; /* the scan */
    bool was_compacted;            /* during each try */
    bool has_holders;
    uint64_t slots;
    uint64_t slot_bytes;
    uint64_t garbage; /* objects that the collector has found dead, and not yet freed */
    struct amount total;
    struct amount unknown;            /* what has no known holder */
    VEC(struct census_class) classes; /* most bytes first */
    holder_list holders;              /* of all classes together: most bytes first, no chains */
    uint64_t gaps[GAP_COUNT];
};

void census_deinit(struct census *census);

/* Its key in JSON, and what it counts. */
const char *census_gap_key(enum census_gap gap);
const char *census_gap_meaning(enum census_gap gap);
