/*
 * The breakpoints on the refills of one Ruby, and of the forks that inherit them.
 *
 * The first watches the word in which the main Ractor has its page of the smallest slots. Its traps
 * show which instruction stores a page, and a breakpoint on that sees every pool and every Ractor.
 * A compiler may have made copies of the instruction, so the first goes on looking now and then.
 * On arm64 the first traps before the store, and so gives no samples of its own.
 */
#pragma once

#include "sampler/sampler.h"

#define MAX_BREAKPOINTS 4

struct breakpoint {
    struct breakpoint_place place;
    uint64_t added_ns;
    VEC(int) fds;
    bool is_on;
};

/* Begin it with the sampler, and zeroes. */
struct breakpoints {
    struct sampler *sampler;
    struct breakpoint list[MAX_BREAKPOINTS];
    size_t count;
};

void breakpoints_deinit(struct breakpoints *breakpoints);

bool breakpoints_have_instruction(const struct breakpoints *breakpoints, uint64_t address);

/* Adds one, which no thread has yet. There must be room. */
void breakpoints_add(struct breakpoints *breakpoints, struct breakpoint_place place);

/* Gives one of them to every thread that a process has now. */
bool breakpoints_cover(struct breakpoints *breakpoints, size_t index, pid_t pid, struct error *err);

/* The first is left off, once there are others, unless `with_first`. */
void breakpoints_switch(struct breakpoints *breakpoints, bool on, bool with_first);

/* About how long that takes. */
uint64_t breakpoints_switch_ns(const struct breakpoints *breakpoints);
