/* Applies --max-overhead to a sampler: reads what rbpf costs, lowers the rate, and says so. */
#pragma once

#include "process/table.h"
#include "recorder/overhead.h"

struct ceiling {
    struct process_table *processes; /* NULL if there is no ceiling */
    struct overhead overhead;
    uint64_t interrupt_ns;
    uint32_t most_halvings; /* in the present profile */
};

/* There is none if `percent` is zero, or the sampler has no timers. Those run at `timer_rate`. */
void ceiling_init(struct ceiling *ceiling, struct process_table *processes, double percent,
                  uint32_t timer_rate);

/* How long the loader may sleep. */
uint64_t ceiling_timeout(const struct ceiling *ceiling, uint64_t timeout_ns);

/* Call it after each wait. True if it has changed `overhead.halvings`, and told the sampler. */
bool ceiling_step(struct ceiling *ceiling);

/* Call it once the new profile has its rate. */
void ceiling_begin_profile(struct ceiling *ceiling);
