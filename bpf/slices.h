/*
 * Sends each time slice of a followed process, from the scheduler's own account. That
 * leaves out steal time, and is up to date as a task leaves its CPU.
 */
#pragma once

#include "ruby_sample.h"

WALK_INLINE struct slice *own_slice(void)
{
    struct scratch *scratch = scratch_of(bpf_get_smp_processor_id());
    return scratch ? &scratch->slice : NULL;
}

WALK_FUNCTION int begin_slice(__u32 global_tid, __u32 pid, __u32 tid, __u64 runtime)
{
    struct slice *slice = own_slice();
    if (slice)
        *slice = (struct slice){global_tid, pid, tid, runtime};
    return 0;
}

/* If the task stays on its CPU, as at an exec, the rest is a slice of its own. */
WALK_FUNCTION int end_slice(__u32 global_tid, __u32 task_pid, __u32 tid, __u64 runtime)
{
    struct slice *slice = own_slice();
    if (!slice)
        return 0;
    if (slice->global_tid != global_tid) /* the switch to it was not traced */
        *slice = (struct slice){global_tid, task_pid, tid, runtime};
    __u32 pid = slice->pid;
    const struct followed *process = bpf_map_lookup_elem(&followed, &pid);
    if (!process)
        return 0;
    struct slice_record record = {
        {RECORD_SLICE, 0, pid, process->serial}, slice->runtime, runtime, slice->tid};
    slice->runtime = runtime;
    return send(&record, sizeof(record), false);
}
