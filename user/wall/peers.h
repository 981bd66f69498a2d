/* Names the other ends of the sockets that threads wait for. */
#pragma once

#include "profile/profile.h"
#include "records.h"

/* By the sampler's id: a string of the profile. */
typedef struct map peer_names;

void peers_take_record(peer_names *names, struct profile *profile,
                       const struct peer_record *record);

/* "10.0.0.7:5432", "[::1]:80", a path, or "@" and an abstract name; to free(), or NULL. */
char *peer_text(const struct peer *peer);
