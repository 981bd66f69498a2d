#include "elf/cpu_limit.h"

#include "base/clock.h"

/* Reading this clock takes a system call. */
#define STEPS_PER_READING 64

/* Not clock_ns(): a replayed clock says nothing of the work that this thread does. */
static uint64_t thread_cpu_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

struct cpu_limit cpu_limit_start(uint64_t ns)
{
    return (struct cpu_limit){.deadline_ns = thread_cpu_ns() + ns};
}

bool cpu_limit_allows(struct cpu_limit *limit)
{
    if (!limit->is_spent && ++limit->steps % STEPS_PER_READING == 0)
        limit->is_spent = thread_cpu_ns() >= limit->deadline_ns;
    return !limit->is_spent;
}
