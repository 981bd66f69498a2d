#include "process/usage.h"

#include "base/clock.h"
#include "recorder/state.h"

/* The collector is gone before its process is, so it is read at every step, and /proc less often.
 */
#define READ_PROC_EVERY_NS (500 * NS_PER_MS)

struct usage_meter {
    struct proc_meter kernel;
    struct proc_usage kernel_before;
    uint64_t read_ns;

    struct allocation_counters counters;
    struct gc_counts gc;
    struct gc_counts gc_before;
    bool has_gc;
};

void usage_meter_destroy(struct usage_meter *meter)
{
    if (meter)
        proc_meter_deinit(&meter->kernel);
    free(meter);
}

static void read_gc(struct usage_meter *meter, const struct ruby *ruby, bool from_zero)
{
    struct gc_counts now;
    if (!ruby_read_gc_counts(ruby, &meter->counters, &now) ||
        now.minor_runs < meter->gc.minor_runs || now.major_runs < meter->gc.major_runs ||
        now.allocated < meter->gc.allocated)
        return;
    if (!meter->has_gc && !from_zero)
        meter->gc_before = now;
    meter->gc = now;
    meter->has_gc = true;
}

static void read_process(struct recorder *recorder, struct followed_process *followed, bool is_last)
{
    if (followed->state != PROCESS_RUBY || followed->ended_ns)
        return;
    const struct ruby ruby = {ruby_names_vm(&followed->names), followed_memory(recorder, followed)};
    bool is_first = !followed->meter;
    if (is_first) {
        followed->meter = xcalloc(1, sizeof(*followed->meter));
        followed->meter->counters = ruby_find_allocation_counters(&ruby);
    }
    struct usage_meter *meter = followed->meter;
    read_gc(meter, &ruby, followed->began_with_exec);
    if (!is_first && !is_last && recorder->now - meter->read_ns < READ_PROC_EVERY_NS)
        return;
    meter->read_ns = recorder->now;
    proc_meter_read(&meter->kernel, followed->pid);
    if (is_first)
        meter->kernel_before = meter->kernel.usage;
}

void usage_step(struct recorder *recorder)
{
    if (recorder->options.usage)
        map_for_each (slot, &recorder->processes.by_serial)
            read_process(recorder, slot->pointer, false);
}

void usage_close(struct recorder *recorder, struct followed_process *followed)
{
    const struct usage_meter *meter = followed->meter;
    if (!meter)
        return;
    struct usage *total = recorder->options.usage;
    const struct proc_usage *now = &meter->kernel.usage, *before = &meter->kernel_before;
    total->kernel.user_ns += now->user_ns - before->user_ns;
    total->kernel.system_ns += now->system_ns - before->system_ns;
    total->kernel.voluntary_switches += now->voluntary_switches - before->voluntary_switches;
    total->kernel.involuntary_switches += now->involuntary_switches - before->involuntary_switches;
    if (now->peak_bytes > total->kernel.peak_bytes)
        total->kernel.peak_bytes = now->peak_bytes;

    total->gc.minor_runs += meter->gc.minor_runs - meter->gc_before.minor_runs;
    total->gc.major_runs += meter->gc.major_runs - meter->gc_before.major_runs;
    total->gc.allocated += meter->gc.allocated - meter->gc_before.allocated;
    bool has_collector = ruby_names_vm(&followed->names)->walker.gc.flags;
    total->lacks_gc |= !has_collector;
    total->lacks_allocated |= !has_collector || (meter->has_gc && !meter->gc.allocated);
    total->processes++;
    usage_meter_destroy(STEAL(followed->meter));
}

void usage_finish(struct recorder *recorder)
{
    struct usage *total = recorder->options.usage;
    if (!total)
        return;
    map_for_each (slot, &recorder->processes.by_serial) {
        read_process(recorder, slot->pointer, true);
        usage_close(recorder, slot->pointer);
    }
    total->threads = recorder->wall.threads;
    total->bpf_ns = sampler_run_time_ns(recorder->sampler);
}
