#include "base/system.h"

#include "base/nanoseconds.h"
#include "base/time_namespace.h"

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now = {0};
    int64_t offset = 0;
    if (clock == CLOCK_MONOTONIC)
        time_namespace_offset(&offset);
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec - (uint64_t)offset;
}

/* The id that clock_getcpuclockid() gives, without its system call to check the pid. */
static uint64_t read_process_clock(pid_t pid)
{
    return read_clock((clockid_t)(~(unsigned)pid << 3 | 2));
}

static void sleep_for(uint64_t ns)
{
    nanosleep(&(struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)}, NULL);
}

static const struct system real_system = {"/proc", read_clock, read_process_clock, sleep_for};

const struct system *current_system = &real_system;
