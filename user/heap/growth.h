/* What changed between two censuses. It points into both. Each `change` is to be read as signed. */
#pragma once

#include "heap/census.h"

struct holder_growth {
    const char *path;  /* NULL for what has no known holder */
    const char *chain; /* the one that grew most, or NULL */
    struct amount change;
    bool is_at_most; /* it may have been among the holders that the earlier census only added up */
};

struct class_growth {
    const char *name;
    struct amount change;
    int64_t live_objects; /* the change in the old ones and in the young ones that have a holder */
    int64_t live_bytes;
    VEC(struct holder_growth) holders; /* those that grew, by most bytes first */
};

struct growth {
    const struct census *earlier;
    struct amount change;
    VEC(struct class_growth) classes; /* those that changed, by most live bytes gained first */
};

void growth_init(struct growth *growth, const struct census *earlier, const struct census *now);
void growth_deinit(struct growth *growth);
