#include "proc/ranges.h"

#include <sys/uio.h>

static bool read_in_one_call(pid_t tid, const struct range *ranges, size_t count)
{
    struct iovec ours[MAX_RANGES], theirs[MAX_RANGES];
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        ours[i] = (struct iovec){ranges[i].into, ranges[i].size};
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        theirs[i] = (struct iovec){(void *)ranges[i].address, ranges[i].size};
        total += ranges[i].size;
    }
    return process_vm_readv(tid, ours, count, theirs, count, 0) == (ssize_t)total;
}

/* Some containers' seccomp rules allow /proc/PID/mem, and not process_vm_readv(). */
bool proc_read_ranges(pid_t tid, const struct memory *memory, const struct range *ranges,
                      size_t count)
{
    if (tid && count <= MAX_RANGES && read_in_one_call(tid, ranges, count))
        return true;
    for (size_t i = 0; i < count; i++)
        if (ranges[i].size &&
            !memory_read(memory, ranges[i].address, ranges[i].into, ranges[i].size))
            return false;
    return true;
}
