/* Adds up the paths of a search, by class and by root. */
#pragma once

#include "heap/path_tree.h"

/*
 * The census has a class for each kind, in their order. What lies under the root `unknown` has no
 * holder, but its chains are kept.
 */
void census_add_holders(struct census *census, const struct path_tree *paths,
                        const struct ruby *ruby, uint32_t unknown);
