/* Seeded random numbers, the same on every machine. */
#pragma once

#include <math.h>
#include <stdint.h>

/* Above 0 and below 1. */
static inline double random_uniform(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return ((double)(*seed >> 12) + 0.5) / 0x1p52;
}

static inline double random_normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(random_uniform(seed)));
    return radius * cos(2 * M_PI * random_uniform(seed));
}
