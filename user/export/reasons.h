/* A profile's reasons for lost and incomplete samples, as sentences. */
#pragma once

#include "profile/profile.h"

/* It ends in the reason's name, by which the manual and JSON know it. The caller frees it. */
char *reason_sentence(const struct reason *reason);

/* Whether it could change what someone concludes from a report of so many samples. */
bool reason_matters(const struct reason *reason, uint64_t samples);

/* Whether it concerns only a sample's frames, and not its time. */
bool reason_is_about_frames(const struct reason *reason);
