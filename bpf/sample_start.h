/* What a timer's sample and a wait's both begin with. */
#pragma once

#include "ruby_sample.h"

WALK_INLINE void begin_sample(struct sample_record *sample, struct record_header header, __u64 now,
                              __u32 tid)
{
    sample->header = header;
    sample->time = now;
    sample->tid = tid;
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
