/* Remembers what a thread was seen to work on, for the threads that wait for its locks. */
#pragma once

#include "wall/wait_log.h"

#define HOLDER_SIGHTINGS 4

/* All zeroes is one of a thread that has not been seen. */
struct sightings {
    uint32_t count;
    uint32_t contexts[HOLDER_SIGHTINGS]; /* the latest, by their number modulo this many */
    bool is_wanted;                      /* the next is kept, even if it is the same as the last */
};

void sightings_add(struct sightings *sightings, uint32_t context);

/* The number of the sighting that will tell what it does now. One that `is_still` needs no new. */
uint32_t sightings_ask(struct sightings *sightings, bool is_still);

/* Its latest name, and its endpoint, job or test if that sighting has been made and is still kept.
 */
struct holder sightings_holder(const struct sightings *sightings, const struct profile *profile,
                               uint32_t number);
