#include "sampler/timer_choice.h"

#include "base/nanoseconds.h"

#define FIRST_WAIT_NS (500 * NS_PER_MS)
#define MAX_RETURNS 10

bool timer_choice_review(struct timer_choice *choice, struct timer_usage now, bool are_on_threads,
                         uint64_t cpus, uint64_t period_ns)
{
    struct timer_usage last = choice->last;
    choice->last = now;
    uint64_t elapsed_ns = now.time_ns - last.time_ns, used_ns = now.sampled_ns - last.sampled_ns;
    uint64_t spared = cpus * elapsed_ns > used_ns ? (cpus * elapsed_ns - used_ns) / period_ns : 0;
    /* To stop and start a timer costs about as much as an interrupt. */
    uint64_t cost = now.switches - last.switches;
    if (now.tasks != last.tasks || (are_on_threads ? cost : 2 * cost) >= spared) {
        choice->suitable_ns = 0;
        return false;
    }
    choice->suitable_ns += elapsed_ns;
    return are_on_threads || choice->suitable_ns >= FIRST_WAIT_NS << choice->returns;
}

void timer_choice_note_return(struct timer_choice *choice)
{
    choice->suitable_ns = 0;
    choice->returns += choice->returns < MAX_RETURNS;
}
