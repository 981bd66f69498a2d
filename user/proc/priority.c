#include "proc/priority.h"

#include <sched.h>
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

bool keep_on_cpu(pid_t pid, size_t cpu, struct error *err)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    return sched_setaffinity(pid, sizeof(set), &set) == 0 ||
           fail_errno(err, "cannot keep a process on CPU %zu", cpu);
}
