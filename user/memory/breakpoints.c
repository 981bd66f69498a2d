#include "memory/breakpoints.h"

#include <errno.h>

#include "base/clock.h"
#include "base/map.h"
#include "proc/proc.h"

/* A thread that is started while the others get theirs may not inherit one, so they are listed
 * again. */
#define LISTINGS 3

#define SWITCH_NS_PER_THREAD 1000

void breakpoints_deinit(struct breakpoints *breakpoints)
{
    while (breakpoints->count) {
        struct breakpoint *breakpoint = &breakpoints->list[--breakpoints->count];
        vec_for_each (fd, &breakpoint->fds)
            close(*fd);
        vec_deinit(&breakpoint->fds);
    }
}

bool breakpoints_have_instruction(const struct breakpoints *breakpoints, uint64_t address)
{
    for (size_t i = 1; i < breakpoints->count; i++)
        if (breakpoints->list[i].place.address == address)
            return true;
    return false;
}

void breakpoints_add(struct breakpoints *breakpoints, struct breakpoint_place place)
{
    breakpoints->list[breakpoints->count++] =
        (struct breakpoint){.place = place, .added_ns = monotonic_ns()};
}

/* A thread that came late may have inherited this one, and so have no room for it again. */
static bool cover_thread(const struct breakpoints *breakpoints, struct breakpoint *breakpoint,
                         pid_t tid, bool came_late, struct error *err)
{
    struct sampler *sampler = breakpoints->sampler;
    int fd = sampler->ops->allocations->open_breakpoint(sampler, tid, breakpoint->place);
    if (fd >= 0) {
        vec_push(&breakpoint->fds, fd);
        if (breakpoint->is_on)
            sampler->ops->allocations->switch_breakpoint(sampler, fd, true);
        return true;
    }
    if (errno == ESRCH || errno == ENOENT || (errno == ENOSPC && came_late))
        return true;
    if (errno == ENOSPC)
        return fail(err, "its hardware breakpoints are taken. The CPU has few and rbpf needs two: "
                         "detach any debugger, and end any other recording of its allocations");
    fail_errno(err, "it cannot be given a hardware breakpoint");
    if (err->code == EMFILE)
        return fail_advise(err, "rbpf needs two descriptors a thread: raise `ulimit -n`");
    return err->code == EINVAL && fail_advise(err, "With --no-children, that takes Linux 5.13");
}

bool breakpoints_cover(struct breakpoints *breakpoints, size_t index, pid_t pid, struct error *err)
{
    CLEANUP(map_deinit) struct map covered = {0};
    for (size_t listing = 0; listing < LISTINGS; listing++) {
        size_t before = covered.count;
        pid_list tids = {0};
        bool fine = proc_list_tasks(pid, &tids) || fail_errno(err, "its threads cannot be listed");
        for (size_t i = 0; fine && i < tids.count; i++) {
            if (!map_get_number(&covered, (uint64_t)tids.items[i]))
                fine = cover_thread(breakpoints, &breakpoints->list[index], tids.items[i], listing,
                                    err);
            map_put_number(&covered, (uint64_t)tids.items[i], true);
        }
        vec_deinit(&tids);
        if (!fine || covered.count == before)
            return fine;
    }
    return true;
}

void breakpoints_switch(struct breakpoints *breakpoints, bool on, bool with_first)
{
    struct sampler *sampler = breakpoints->sampler;
    for (size_t i = 0; i < breakpoints->count; i++) {
        struct breakpoint *breakpoint = &breakpoints->list[i];
        bool is_wanted = on && (i || with_first || breakpoints->count == 1);
        for (size_t j = 0; is_wanted != breakpoint->is_on && j < breakpoint->fds.count; j++)
            sampler->ops->allocations->switch_breakpoint(sampler, breakpoint->fds.items[j],
                                                         is_wanted);
        breakpoint->is_on = is_wanted;
    }
}

uint64_t breakpoints_switch_ns(const struct breakpoints *breakpoints)
{
    return breakpoints->count
               ? breakpoints->list[breakpoints->count - 1].fds.count * SWITCH_NS_PER_THREAD
               : 0;
}
