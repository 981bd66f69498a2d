/* Tells the loader of the collector's runs, and of the objects in sampled slots. */
#pragma once

#include "arch_task.h"
#include "ruby_sample.h"
#include "walk/ruby_gc_watch.h"

/* The object is sure to be in its slot until the next marking ends. */
WALK_INLINE void send_last_object(struct gc_watch *watch, const struct record_header *header,
                                  __u32 markings)
{
    if (!watch->awaits_object || watch->last_markings != markings)
        return;
    struct object_record record = {.header = *header, .slot = watch->last_slot};
    record.header.kind = RECORD_OBJECT;
    if (walk_read(&record.flags, 2 * sizeof(__u64), record.slot) || !record.flags)
        return;
    watch->awaits_object = false;
    send(&record, sizeof(record), false);
}

/* Of the current task's memory. It needs no scratch, so a tracepoint may call it. */
WALK_INLINE void send_allocated(struct allocated_record *record, bool urgent)
{
    const struct target *target = bpf_map_lookup_elem(&targets, &record->header.serial);
    if (!target || !target->is_ruby)
        return;
    /* A VM that has ended has freed its collector. */
    const struct vm_gc *gc = &target->vm.gc;
    if (record->moment == COUNTED_AT_EXIT &&
        walk_read_word(gc->counts) + walk_read_word(gc->counts + GC_MAJOR_RUNS) !=
            walk_read_word(gc->counts + gc->total))
        return;
    if (ruby_read_allocated(gc, &target->allocator, &record->allocated))
        send(record, sizeof(*record), urgent || target->allocator.is_wanted);
}

WALK_INLINE void count_allocated(const struct record_header *of, enum count_moment moment)
{
    struct allocated_record record = {{RECORD_ALLOCATED, 0, of->pid, of->serial}, .moment = moment};
    if (config.allocations && !task_sees_foreign_memory())
        send_allocated(&record, false);
}

/*
 * Whether the loader must see what has survived a marking, before the next. If markings come faster
 * than ticks, it looks by its own clock.
 */
WALK_INLINE bool has_samples_at_risk(const struct gc_watch *watch, const struct gc_reading *gc)
{
    return gc_markings(gc) - watch->last_markings <= GC_OLD_AGE ||
           gc->major_runs != watch->major_runs;
}

/* At a tick of the current task. It returns its `runs_sent`, to be passed at the next. */
WALK_FUNCTION __u64 watch_gc(walk_state cpu, __u32 pid, __u64 runs_sent)
{
    struct ruby_reader *reader = ruby_reader_of(cpu);
    struct gc_record record = {0};
    if (!reader || task_sees_foreign_memory() || !ruby_read_gc_runs(reader, &record.gc))
        return runs_sent;
    bool is_running = record.gc.flags >> GC_RUNNING_BIT & 1;
    bool has_news = config.allocations || is_running || runs_sent != record.gc.runs + 1;
    struct followed *process = has_news ? bpf_map_lookup_elem(&followed, &pid) : NULL;
    if (!process)
        return runs_sent;
    struct gc_watch *watch = &process->gc;
    record.header = (struct record_header){RECORD_GC, 0, pid, process->serial};
    if (gc_watch_tick(watch, &record.gc, timer_state.halvings)) {
        record.time = bpf_ktime_get_ns();
        record.gc_ticks = watch->gc_ticks;
        send(&record, sizeof(record), false);
    }
    if (!config.allocations)
        return watch->runs_sent;

    __u32 markings = gc_markings(&record.gc);
    struct allocated_record counts = {{RECORD_ALLOCATED, 0, pid, process->serial},
                                      .has_marked = markings != watch->markings,
                                      .is_missing = watch->misses >= MAX_MISSED_TRAPS};
    bool urgent = counts.has_marked && has_samples_at_risk(watch, &record.gc);
    watch->major_runs = counts.has_marked ? record.gc.major_runs : watch->major_runs;
    watch->markings = markings;
    watch->misses = counts.is_missing ? 0 : watch->misses;
    send_last_object(watch, &counts.header, markings);
    send_allocated(&counts, urgent || counts.is_missing);
    return watch->runs_sent;
}
