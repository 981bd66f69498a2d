/* The program that runs at each page fault on the host. */
#pragma once

#include "sample_steps.h"
#include "site_share.h"

/* A site's batches grow as fast as they may, while it has more than ten faults a second. */
#define FAULT_SITE_BURST BATCH_DIVISOR
#define FAULT_SITE_INTERVAL_NS 100000000

/* Sites may be countless, so each CPU has a rate too. It may send so many samples at once. */
#define FAULT_BURST 4000

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct site);
} all_sites SEC(".maps");

WALK_FUNCTION int fault_share(__u64 key)
{
    struct site *all = bpf_map_lookup_elem(&all_sites, &(__u32){0});
    __u32 share = site_share(key, FAULT_SITE_INTERVAL_NS, FAULT_SITE_BURST);
    return share && all ? share * take_share(all, config.fault_interval_ns, FAULT_BURST) : 0;
}

WALK_INLINE void sample_fault(struct bpf_perf_event_data *context, walk_state cpu,
                              struct scratch *scratch, const struct known_process *process,
                              __u64 share, __u64 now)
{
    struct ruby_reader *reader = &scratch->ruby.reader;
    __u32 tid = current_thread_id();
    begin_ruby_sample(scratch, &process->target);
    __u64 ec = current_ec(cpu, &process->target);
    struct sample_record *sample = &scratch->sample;
    sample->faults = share * fault_share(site_key(reader, &reader->vm, ec, tid,
                                                  task_instruction(&context->regs)));
    if (!sample->faults)
        return;
    begin_sample(sample, header_of(RECORD_FAULT, process), now, tid);
    if (ec)
        sample->failure = sample_ruby(cpu, ec);
    if (!sample->is_excluded)
        finish_sample(context, cpu, scratch, process, true);
}

SEC("perf_event")
int on_fault(struct bpf_perf_event_data *context)
{
    walk_state cpu = bpf_get_smp_processor_id();
    struct scratch *scratch = scratch_of(cpu);
    if (!scratch)
        return 0;
    const struct known_process *process = find_process(scratch->processes, current_process_id());
    __u32 share = process && process->target.is_ruby ? lowered_share() : 0;
    if (!process || !share)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    sample_fault(context, cpu, scratch, process, share, now);
    count_busy(now);
    return 0;
}
