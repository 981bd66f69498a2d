#include "proc/priority.h"

#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* The kernel's struct sched_attr, which older C libraries lack and newer ones define twice. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
};

void raise_own_priority(void)
{
    /* From Linux 6.12 on, a task that asks for a shorter slice may preempt the running one. */
    struct scheduling wish = {.size = sizeof(wish), .nice = -20, .slice_ns = 500 * NS_PER_US};
    /* Whoever started us with `nice` meant it. */
    int nice = getpriority(PRIO_PROCESS, 0);
    if (nice <= 0 && syscall(SYS_sched_setattr, 0, &wish, 0) != 0) {
        wish.nice = nice; /* the slice takes no privilege */
        syscall(SYS_sched_setattr, 0, &wish, 0);
    }

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}
