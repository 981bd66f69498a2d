/*
 * A bound on the CPU time of one walk over DWARF. Entries can share abbreviations, children and
 * lists, so a small file can make libdw take quadratic time, in more ways than can be checked for.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Ruby's largest unit takes a few hundredths of this. */
#define DWARF_CPU_LIMIT_NS 5000000000ULL

/* For the thread that started it. */
struct cpu_limit {
    uint64_t deadline_ns;
    uint32_t steps;
    bool is_spent;
};

struct cpu_limit cpu_limit_start(uint64_t ns);

/* Call it before each step of the walk. Once false, it stays false. */
bool cpu_limit_allows(struct cpu_limit *limit);
