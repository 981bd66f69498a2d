/* Reads the last status of a profile file without inflating the rest, to choose among many files.
 */
#pragma once

#include "profile/profile.h"

struct store_status {
    enum profile_mode mode;
    uint64_t start_unix_ns;
    uint64_t duration_ns;
    uint64_t samples;
    bool is_export;    /* and says so, which those of the first release do not */
    bool was_appended; /* so it is a recording, and has no sample later than its duration */
    bool is_whole;     /* no chunk is cut off, or has a damaged header */
};

/*
 * Returns false if only store_read() can tell, as for a file that is gzipped, damaged or of another
 * format. `fd` must be a regular file's.
 */
bool store_peek(int fd, struct store_status *status);
