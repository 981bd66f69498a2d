/* Adds readings of what a process retains to the profile, however often its tables restart. */
#pragma once

#include "memory/survivors.h"

/* Begin it with the time, and NULL. */
struct retained {
    uint64_t reported_ns;
    struct profile *aside; /* has the stacks of the survivors that outlived the profile's tables */
};

void retained_deinit(struct retained *retained);

bool retained_is_due(const struct retained *retained, const struct survivors *survivors);

/* Survivors that are still held are left out, as they have no weight yet. */
void retained_report(struct retained *retained, struct survivors *survivors);

/* Has the survivors let go of the profile's ids. None may be held. */
void retained_set_aside(struct retained *retained, struct survivors *survivors);
