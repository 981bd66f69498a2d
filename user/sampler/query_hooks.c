#include "sampler/query_hooks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sched.h>

#include "base/clock.h"
#include "sampler/breakpoints.h"
#include "sampler/perf_event.h"

/* On many CPUs, there may never be a moment without a sample. None takes this long. */
#define MAX_AWAIT_NS (10 * NS_PER_MS)

bool query_hooks_start(struct query_hooks *hooks, struct error *err)
{
    hooks->link = bpf_program__attach(hooks->on_system_call);
    if (!hooks->link)
        return fail_errno(err, "cannot attach to the tracepoint sys_exit");
    /* The host's first event on a task waits for every CPU, while a target would run on. */
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof(attributes),
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .disabled = true};
    hooks->warmer = perf_event_open(&attributes, 0, -1);
    return true;
}

void query_hooks_stop(struct query_hooks *hooks)
{
    query_hooks_await_samples(hooks);
    bpf_link__destroy(STEAL(hooks->link));
    cleanup_close(&hooks->warmer);
    hooks->warmer = -1;
}

int query_hooks_open_breakpoint(const struct query_hooks *hooks, pid_t tid, uint64_t instruction,
                                bool follows_forks)
{
    int fd = breakpoint_open(tid, (struct breakpoint_place){instruction, true},
                             bpf_program__fd(hooks->on_statement), follows_forks);
    if (fd >= 0)
        perf_event_switch(fd, true);
    return fd;
}

void query_hooks_await_samples(const struct query_hooks *hooks)
{
    if (!hooks->link)
        return;
    uint64_t deadline = monotonic_ns() + MAX_AWAIT_NS;
    while (__atomic_load_n(hooks->under_way, __ATOMIC_SEQ_CST) && monotonic_ns() < deadline)
        sched_yield();
}

/* A kernel that lets the hook be preempted does not run it again on that CPU meanwhile. */
struct query_counters query_hooks_counters(const struct query_hooks *hooks)
{
    struct query_counters counters = *hooks->counters;
    struct bpf_prog_info info = {0};
    uint32_t size = sizeof(info);
    if (bpf_obj_get_info_by_fd(bpf_program__fd(hooks->on_system_call), &info, &size) == 0)
        counters.skipped = info.recursion_misses;
    return counters;
}
