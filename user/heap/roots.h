/* Names the roots of a heap, and searches from them. */
#pragma once

#include "heap/search.h"

/*
 * Variables and constants go first, then methods and stacks, and last the VM's own tables: an
 * object is charged to the root that tells the most. `c_variable` is the address of any of Ruby's.
 */
void search_from_roots(struct search *search, uint64_t c_variable);
