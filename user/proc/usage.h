/* What a live process has used, as getrusage() would tell it. */
#pragma once

#include "base/map.h"
#include "proc/proc.h"

struct proc_usage {
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t voluntary_switches;
    uint64_t involuntary_switches;
    uint64_t peak_bytes;
};

/* /proc counts switches by thread, and forgets those that end. All zeroes is a new one. */
struct proc_meter {
    struct proc_usage usage;
    struct map voluntary; /* by tid, one more than its count when it was last read */
    struct map involuntary;
};

/* Leaves `usage` as it was if the process cannot be read. */
void proc_meter_read(struct proc_meter *meter, pid_t pid);
void proc_meter_deinit(struct proc_meter *meter);
