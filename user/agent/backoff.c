#include "agent/backoff.h"

#include "base/clock.h"
#include "hash.h"

#define MAX_ASKED_PAUSE_S 600

/* Each pause is cut by a random part, so that a fleet does not come back to a store all at once. */
void backoff_fail(struct backoff *backoff, uint64_t longest_s, uint64_t asked_s)
{
    uint64_t now = monotonic_ns(), longest = longest_s * NS_PER_S;
    uint64_t pause = backoff->pause_ns ? 2 * backoff->pause_ns : NS_PER_S;
    backoff->pause_ns = pause = pause < longest ? pause : longest;
    pause -= hash_pair(now, clock_ns(CLOCK_REALTIME)) % (pause / 2);
    uint64_t asked = (asked_s < MAX_ASKED_PAUSE_S ? asked_s : MAX_ASKED_PAUSE_S) * NS_PER_S;
    backoff->due_ns = now + (pause > asked ? pause : asked);
}
