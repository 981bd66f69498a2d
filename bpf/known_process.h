/*
 * Each CPU's copies of what the maps say of the processes that it has sampled lately. On a cold CPU
 * the two lookups that they spare take as long as the rest of a shallow sample.
 */
#pragma once

#include "maps.h"
#include "records.h"

#define KNOWN_PROCESSES 4

struct known_process {
    __u64 epoch; /* one more than `processes_epoch` when it was copied */
    __u32 pid;
    __u32 has_target; /* if not, it is being examined, and is no Ruby yet */
    __u64 serial;
    __u64 since_ns;
    __u64 runs_sent; /* as in `struct gc_watch`, or less */
    struct target target;
};

/*
 * A copy must be no older than its epoch. arm64 may reorder two loads unless the address of one
 * depends on the other, and BPF has no barrier before Linux 5.12.
 */
WALK_INLINE __u64 zero_after(__u64 loaded)
{
    __u64 same = loaded;
    walk_opaque(same);
    return same ^ loaded;
}

/* NULL unless the process is followed. */
WALK_INLINE struct known_process *find_process(struct known_process *lately, __u32 pid)
{
    struct known_process *known = &lately[walk_bounded(pid ^ pid >> 2, KNOWN_PROCESSES - 1)];
    __u64 epoch = *(volatile __u64 *)&processes_epoch + 1;
    if (likely(known->pid == pid && known->epoch == epoch))
        return known;
    __u32 key = pid + zero_after(epoch);
    const struct followed *process = bpf_map_lookup_elem(&followed, &key);
    if (!process)
        return NULL;
    __u64 serial = process->serial;
    const struct target *target = bpf_map_lookup_elem(&targets, &serial);
    known->epoch = epoch;
    known->pid = pid;
    known->serial = serial;
    known->since_ns = process->since_ns;
    known->runs_sent = 0;
    known->has_target = target != NULL;
    known->target.is_ruby = false;
    if (target)
        known->target = *target;
    return known;
}

WALK_INLINE struct record_header header_of(enum record_kind kind,
                                           const struct known_process *process)
{
    return (struct record_header){kind, generation, process->pid, process->serial};
}

WALK_INLINE void outdate_known_processes(void)
{
    __sync_fetch_and_add(&processes_epoch, 1);
}
