/* The database drivers' C methods by which queries are counted. */
#pragma once

#include <stddef.h>

#include "queries.h"

struct driver_method {
    const char *method; /* as in `struct framework_marker`; an alias goes by its original's name */
    enum driver_call call;
};

extern const struct driver_method driver_methods[];
extern const size_t driver_method_count;
