/* Turns raw samples into the profile's terms: a context, and a stack of Ruby and native frames. */
#pragma once

#include "codemap/address_spaces.h"
#include "context/rules.h"
#include "naming/ruby_stacks.h"
#include "naming/sample_sink.h"

struct namer;

/* `spaces` is NULL if samples have no native frames. All must outlive it. */
struct namer *namer_create(struct profile *profile, const struct rule_set *rules,
                           struct address_spaces *spaces);
void namer_destroy(struct namer *namer);

/* Each takes a record that defines an id for later samples. */
void namer_take_segment(struct namer *namer, struct followed_process *process,
                        const struct segment_record *record, size_t size);
void namer_take_native_stack(struct namer *namer, const struct native_stack_record *record,
                             size_t size);

/* The values that follow a record from the sampler. */
static inline const void *sample_values(const struct sample_record *record)
{
    return (const char *)record +
           offsetof(struct sample_record, native.kernel[record->native.kernel_count]);
}

/* Whether its thread was read without trouble, and had no Ruby frames. */
static inline bool sample_is_frameless(const struct sample_record *record)
{
    return !record->failure && record->ruby_stack == stack_root_id(&record->header);
}

/*
 * `map` is what the process had mapped at the time, or NULL. False if symbols for its native frames
 * have yet to be read: they are then asked for, and namer_poll() tells when to go on with
 * namer_name_frames().
 */
bool namer_name(struct namer *namer, struct followed_process *process, const struct code_map *map,
                const struct sample_record *record, const void *values, struct named_sample *named);

/* Each completes what that left in `named`. In the last, a gap stands for the native frames. */
bool namer_name_frames(struct namer *namer, const struct code_map *map,
                       const struct sample_record *record, struct named_sample *named);
void namer_name_ruby_stack(struct namer *namer, const struct sample_record *record,
                           struct named_sample *named);
void namer_give_up_native_frames(struct namer *namer, const struct sample_record *record,
                                 struct named_sample *named);

struct named_sample namer_name_early(struct namer *namer, struct followed_process *process,
                                     const struct early_sample *sample, bool frameless);

/* Starts to read the kernel's symbols, which few recordings do without. */
void namer_preload(struct namer *namer);

/* Whether symbols have been read since the last call. With `wait`, all that were asked for are. */
bool namer_poll(struct namer *namer, bool wait);

/* About how much memory the ids take. */
size_t namer_bytes(const struct namer *namer);

/* Whether something was missed that may be had if the sampler sends its stacks anew. */
bool namer_wants_resend(const struct namer *namer);

/* Adds the notes that can be written only once a recording has ended. */
void namer_finish(const struct namer *namer);

/* Forgets the sampler's ids and the profile's. */
void namer_forget(struct namer *namer);
