/* What pushing has done since the agent started, and what is left. Plain numbers, free to copy. */
#pragma once

#include <stdint.h>

struct push_status {
    uint64_t requests_delivered;
    uint64_t requests_rejected; /* and not sent again */
    uint64_t requests_failed;   /* to be tried again */
    uint64_t bytes_delivered;   /* of the bodies, as they were sent */
    uint64_t samples_delivered;
    uint64_t last_delivery_unix_ns; /* zero before the first */

    uint64_t intervals_waiting;      /* complete, with samples of some service still to push */
    uint64_t oldest_waiting_unix_ns; /* its start; zero if none waits */
    uint64_t services_failing; /* by their last answer. A store that is unreachable adds none */

    /* What will never arrive. */
    uint64_t samples_rejected;
    uint64_t intervals_deleted;    /* before every service's samples were pushed */
    uint64_t intervals_unreadable; /* in whole or in part */
};
