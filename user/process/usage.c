#include "process/usage.h"

#include "base/clock.h"
#include "process/memory.h"
#include "ruby/gc_counts.h"

/* The collector is gone before its process is, so it is read at every step, and /proc less often.
 */
#define READ_PROC_EVERY_NS (500 * NS_PER_MS)

struct usage_meter {
    struct followed_process *process;
    struct proc_meter kernel;
    struct proc_usage kernel_before;
    uint64_t read_ns;

    struct gc_counts gc;
    struct gc_counts gc_before;
    bool has_gc;
};

static void destroy_meter(struct usage_meter *meter)
{
    proc_meter_deinit(&meter->kernel);
    free(meter);
}

void usage_meters_deinit(struct usage_meters *meters)
{
    map_for_each (slot, &meters->by_serial)
        destroy_meter(slot->pointer);
    map_deinit(&meters->by_serial);
}

static void read_gc(struct usage_meter *meter, const struct ruby *ruby, bool from_zero)
{
    struct gc_reading gc;
    struct allocated allocated;
    bool has_allocated = ruby_count_allocated(ruby, &(struct allocator){0}, &allocated);
    if (!ruby_read_gc(ruby, &gc))
        return;
    struct gc_counts now = {gc.runs - gc.major_runs, gc.major_runs,
                            has_allocated ? allocated_total(&allocated) : 0};
    if (now.minor_runs < meter->gc.minor_runs || now.major_runs < meter->gc.major_runs ||
        now.allocated < meter->gc.allocated)
        return;
    if (!meter->has_gc && !from_zero)
        meter->gc_before = now;
    meter->gc = now;
    meter->has_gc = true;
}

static void read_process(struct usage_meter *meter, bool is_last)
{
    struct followed_process *process = meter->process;
    if (process->state != PROCESS_RUBY)
        return;
    const struct ruby ruby = followed_ruby(process);
    bool is_first = !meter->read_ns;
    read_gc(meter, &ruby, process->began_with_exec);
    if (!is_first && !is_last && process->table->now - meter->read_ns < READ_PROC_EVERY_NS)
        return;
    meter->read_ns = process->table->now;
    proc_meter_read(&meter->kernel, process->pid);
    if (is_first)
        meter->kernel_before = meter->kernel.usage;
}

void usage_open(struct usage_meters *meters, struct followed_process *process)
{
    struct usage_meter *meter = xcalloc(1, sizeof(*meter));
    meter->process = process;
    map_put(&meters->by_serial, process->serial, meter);
    read_process(meter, false);
}

void usage_step(const struct usage_meters *meters)
{
    map_for_each (slot, &meters->by_serial)
        read_process(slot->pointer, false);
}

static void add_to_total(struct usage *total, const struct usage_meter *meter)
{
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
    bool has_collector = ruby_names_vm(&meter->process->names)->walker.gc.flags;
    total->lacks_gc |= !has_collector;
    total->lacks_allocated |= !has_collector || (meter->has_gc && !meter->gc.allocated);
    total->processes += !followed_only_spawned(meter->process);
}

void usage_close(struct usage_meters *meters, const struct followed_process *process)
{
    struct usage_meter *meter = map_remove(&meters->by_serial, process->serial);
    if (!meter)
        return;
    add_to_total(meters->total, meter);
    destroy_meter(meter);
}

void usage_finish(struct usage_meters *meters)
{
    map_for_each (slot, &meters->by_serial) {
        read_process(slot->pointer, true);
        add_to_total(meters->total, slot->pointer);
    }
    usage_meters_deinit(meters);
}
