/* How closely allocations are sampled. The last two are only for runs that nobody times. */
#pragma once

enum allocation_detail {
    DETAIL_BY_RATE,
    DETAIL_OF_PAGES,   /* every refill, in most programs */
    DETAIL_OF_OBJECTS, /* a trap for each small object, which takes microseconds; no others */
};
