/*
 * Shares CPU time out among the samples that were taken while it was used. A poll sees that a
 * thread is runnable, not that it has a CPU, and it may come late; only the clocks tell how much it
 * ran.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeroes is an empty one. */
struct cpu_account {
    int64_t credit_ns; /* that no sample stands for yet */
    uint64_t samples;  /* that wait for their weights */

    uint64_t ticks; /* these two are set by cpu_account_settle() */
    uint64_t remainder;
};

/*
 * Turns the credit into ticks for the waiting samples, which then get them one by one. Returns the
 * ticks that are too many for those to stand for. Without `may_carry`, that is all that is left.
 */
uint64_t cpu_account_settle(struct cpu_account *account, uint64_t period_ns, bool may_carry,
                            uint64_t random);
uint64_t cpu_account_next_weight(struct cpu_account *account);

/* Takes the whole ticks out of the credit, for time that needs no samples. */
uint64_t cpu_account_withdraw(struct cpu_account *account, uint64_t period_ns);
