/* When to try again after failures. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeroes is one that has not failed, and is due. */
struct backoff {
    uint64_t due_ns; /* on the clock of monotonic_ns() */
    uint64_t pause_ns;
};

/* Doubles the pause, from a second up to `longest_s`. A Retry-After of `asked_s` may add to it. */
void backoff_fail(struct backoff *backoff, uint64_t longest_s, uint64_t asked_s);

static inline bool backoff_is_failing(const struct backoff *backoff)
{
    return backoff->pause_ns != 0;
}
