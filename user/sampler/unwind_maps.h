/* The BPF arrays that hold the pool of include/unwind.h. */
#pragma once

#include "unwind/pool.h"

struct unwind_maps {
    int first;     /* the first UNWIND_POOL_WORDS */
    int holder;    /* the map that takes the extension, or -1 if there is to be none */
    int extension; /* made when it is first written to, and -1 until then */
};

struct pool_storage unwind_maps_storage(struct unwind_maps *maps);
