/* Copies single stacks and contexts into another profile's tables. */
#pragma once

#include "profile/profile.h"

/* Begin it with the two profiles, and zeroes. Neither may restart its tables meanwhile. */
struct table_copier {
    struct profile *to;
    const struct profile *from;
    struct map stacks; /* those copied so far, by their id in `from` */
    id_list path;
};

void table_copier_deinit(struct table_copier *copier);

/* Each gives the id in `to`. The context gets `process`, which is an id there. */
uint32_t copy_stack(struct table_copier *copier, uint32_t stack);
uint32_t copy_context(const struct table_copier *copier, uint32_t context, uint32_t process);
uint32_t copy_frame(struct profile *to, const struct profile *from, uint32_t frame);
