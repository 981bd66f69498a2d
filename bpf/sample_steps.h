/* What samples of every kind begin with, and what those with native frames end with. */
#pragma once

#include "current_ec.h"
#include "ruby_sample.h"

WALK_INLINE void begin_sample(struct sample_record *sample, struct record_header header, __u64 now,
                              __u32 tid)
{
    sample->header = header;
    sample->time = now;
    sample->tid = tid;
    sample->halvings = timer_state.halvings;
    sample->ruby_stack = stack_root_id(&sample->header);
    sample->thread = 0;
    sample->thread_proc = 0;
    sample->is_excluded = context_rules.required;
    sample->thread_name_length = 0;
    native_sample_clear(&sample->native);
}

/* Call it next, and before sample_ruby(). */
WALK_INLINE void begin_ruby_sample(struct scratch *scratch, const struct target *target)
{
    scratch->sample.failure = REASON_NONE;
    scratch->sample.activity = target->vm.gvl_owner ? ACTIVITY_NOGVL : ACTIVITY_RUNNING;
    scratch->ring_full = false;
    scratch->ruby.met_new_method = scratch->ruby.met_young_method = false;
    scratch->ruby.reader.vm = target->vm;
    scratch->tag = 0;
}

/* Adds the native frames to a sample that has its Ruby half, and sends it. */
WALK_INLINE void finish_sample(struct bpf_perf_event_data *context, walk_state cpu,
                               struct scratch *scratch, const struct known_process *process,
                               bool is_counted)
{
    struct sample_record *sample = &scratch->sample;
    if (is_counted)
        COUNT_IN(sample->header.generation, taken);
    enum native_outcome native =
        sample_native(context, cpu, &process->target, scratch->tag, sample);
    bool urgent =
        names_are_due(&scratch->ruby, sample->time, process->since_ns) || native == NATIVE_URGENT;
    if ((scratch->ring_full || native == NATIVE_RING_FULL || !send_sample(scratch, urgent)) &&
        is_counted)
        COUNT_IN(sample->header.generation, ring_full);
}
