/* Turns raw samples into the profile's, and counts whatever is wrong with them. */
#pragma once

#include "label_values.h"
#include "naming/ruby_stacks.h"
#include "profile/stacks.h"

struct sample_builder {
    ruby_frames ruby;
    id_list frames;
    struct map woven; /* by all that a sample says of its frames: its reasons above its stack */

    /* The stack that was built last, whose first frames the next one is likely to share. */
    VEC(struct stack_node) last; /* `parent` holds the id of the stack that ends at the frame */

    uint64_t early; /* samples that BPF did not count, taken before their process was examined */
    uint64_t reasons[REASON_COUNT];
};

/* The values that follow a record from BPF, one for each of the labeller's keys. */
static inline const struct label_value *sample_labels(const struct sample_record *record)
{
    return (
        const void *)((const char *)record +
                      offsetof(struct sample_record, native.kernel[record->native.kernel_count]));
}

/* Whether its thread was read without trouble, and had no Ruby frames. */
static inline bool sample_is_frameless(const struct sample_record *record)
{
    return !record->failure && record->ruby_stack == stack_root_id(&record->header);
}

/* Lets go of the profile's ids, and keeps the counts. */
void sample_builder_forget(struct sample_builder *builder);

void samples_add(struct recorder *recorder, struct followed_process *followed,
                 const struct sample_record *record);
void samples_add_pending(struct recorder *recorder, struct followed_process *followed,
                         const struct sample_record *record);
void samples_add_early(struct recorder *recorder, struct followed_process *followed,
                       const struct held_sample *held);

/* A sample in the profile's terms, but for its time. One that --when excludes has no context. */
struct named_sample {
    uint32_t context;
    uint32_t stack;
    uint32_t reasons; /* a bit for each enum reason_id */
    uint32_t state;   /* enum thread_state */
};

/* Its stack is zero while its native frames cannot be named yet. */
struct named_sample samples_describe(struct recorder *recorder, struct followed_process *followed,
                                     const struct sample_record *record,
                                     const struct label_value *labels);

/* Puts a record's Ruby frames, or the marker for them, into the builder. Returns their reasons. */
unsigned samples_unfold_ruby(struct recorder *recorder, const struct sample_record *record);

/* Adds it to the profile, for the `periods` that ended at `time`. */
void samples_enter(struct recorder *recorder, const struct named_sample *named, uint64_t time,
                   uint64_t periods);
