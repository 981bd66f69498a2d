/*
 * Learns of forks, execs, exits and new code by looking at /proc, and reports them as the kernel's
 * events would. A process that has just changed is looked at often, and then ever less.
 */
#pragma once

#include "base/map.h"
#include "proc/task_files.h"
#include "sampler/sampler.h"

struct watched_process {
    pid_t pid;
    uint64_t serial; /* zero unless it is followed */
    bool has_exited;
    bool has_target;
    bool is_ruby;
    uint64_t first_cpu_ns; /* of the process, from when on its time is this program's */

    struct task_stat stat;
    uint64_t code;   /* a hash of its executable mappings */
    uint64_t cgroup; /* and of that path */
    uint64_t changed_ns;
    uint64_t due_ns;
    uint64_t listed_ns;
};

struct mapped_code {
    pid_t pid;
    struct mappings mappings;
};

/* Begin it with the first five members, and zeroes. */
struct lifecycle {
    record_queue *records;
    bool follows_children;
    bool watches_host;
    void (*ending)(void *context, uint64_t serial); /* comes before the record that says so */
    void *context;

    struct map by_pid; /* every process that has been seen */
    size_t followed;
    uint64_t not_followed;
    VEC(struct mapped_code) mapped;
    int last_pid_fd;
    pid_t last_pid;
    pid_list unborn; /* pids that had been given out, and were not in /proc yet */
    uint64_t due_ns; /* the earliest of any process */
    uint64_t listed_ns;
};

void lifecycle_open(struct lifecycle *lifecycle);
void lifecycle_deinit(struct lifecycle *lifecycle);

bool lifecycle_follow(struct lifecycle *lifecycle, pid_t pid, uint64_t serial, struct error *err);
void lifecycle_forget(struct lifecycle *lifecycle, pid_t pid, uint64_t serial);

/* Looks for new processes, and at those that are due. */
void lifecycle_step(struct lifecycle *lifecycle, uint64_t now);

/* Looks at one now. With `lost_memory`, the memory that its program had is known to be gone. */
void lifecycle_check(struct lifecycle *lifecycle, pid_t pid, bool lost_memory);

/* Looks at all that are followed, and for new ones, whether or not that is due. */
void lifecycle_catch_up(struct lifecycle *lifecycle);

void lifecycle_deliver_mappings(struct lifecycle *lifecycle,
                                const struct sampler_listener *listener);
