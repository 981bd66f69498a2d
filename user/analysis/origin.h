/* Where a Ruby file comes from, judged by its path alone. */
#pragma once

#include <stddef.h>

enum origin_kind {
    ORIGIN_APPLICATION,
    ORIGIN_GEM,
    ORIGIN_STDLIB,
    ORIGIN_CORE, /* the part of Ruby that is written in Ruby: <internal:...> */
};

/* The pointers last as long as the path. */
struct origin {
    enum origin_kind kind;
    const char *short_path; /* rack-3.0.8/lib/rack.rb, ruby/3.4.0/json.rb */
    const char *gem;        /* its name, with no version and no NUL after it */
    size_t gem_length;
};

struct origin origin_of(const char *path);
