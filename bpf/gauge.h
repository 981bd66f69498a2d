/*
 * Times a fixed loop, under a microsecond long, on the CPU and at the moment of a sample. On a
 * shared machine the same work can take twice as long from one second to the next, as the core's
 * other thread gets busy; the loop slows with it, whatever the sampled program is.
 */
#pragma once

#include "maps.h"

#define SIXTEEN_TIMES(text) \
    text text text text text text text text text text text text text text text text

WALK_INLINE void gauge_cpu(__u32 of_generation)
{
    struct sampler_counters *counted = own_counters(of_generation);
    if (!counted)
        return;
    __u64 words[3] = {0};
    __u64 start = bpf_ktime_get_ns();
    /* In assembly, so that it is the same loop whichever compiler built it. */
    asm volatile("r1 = %0; r0 = 0; r2 = 0; r3 = 0; 1:\n" //
                 SIXTEEN_TIMES("r4 = *(u64 *)(r1 + 0); r2 += r4; r5 = *(u64 *)(r1 + 8); r3 ^= r5;"
                               "*(u64 *)(r1 + 16) = r4;") //
                 "r0 += 1; if r0 < 96 goto 1b"
                 :
                 : "r"(words)
                 : "r0", "r1", "r2", "r3", "r4", "r5", "memory");
    __u64 elapsed = bpf_ktime_get_ns() - start;
    /* Speeds are summed, not times, so that a loop which the host interrupted does little harm. */
    counted->gauge_speeds += 1000000000 / (elapsed + 1);
    counted->gauge_readings++;
}
