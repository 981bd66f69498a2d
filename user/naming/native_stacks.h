/* Turns a sample's native and kernel addresses into frames, among those of its Ruby stack. */
#pragma once

#include "codemap/code_map.h"
#include "codemap/preloader.h"
#include "naming/native_location.h"
#include "naming/weave.h"
#include "unwind.h"

#define RECENT_ADDRESSES 1024

/* What was found for a return address in a published code map. */
struct recent_address {
    uint64_t address;
    uint32_t map_id;
    uint16_t traits;
    uint64_t function;
    const struct native_location *location;
};

/* All zeroes but for the first two members is a new one. */
struct native_stacks {
    struct profile *profile;
    struct code *code;

    struct map callers; /* by id */
    size_t bytes;       /* about how much memory those take */

    struct preloader preloader;
    struct map locations;     /* by library and address */
    struct map kernel_frames; /* by address */
    uint32_t generation;      /* of the profile that those are in */

    struct recent_address recent[RECENT_ADDRESSES];

    /* The stack in hand. A frame outside every library has no location. */
    VEC(struct weave_native) frames;
    VEC(const struct native_location *) frame_locations;
};

void native_stacks_deinit(struct native_stacks *stacks);

/* Keeps a list of callers from the sampler, until native_stacks_forget(). */
void native_stacks_add(struct native_stacks *stacks, const struct native_stack_record *record,
                       size_t size);
void native_stacks_forget(struct native_stacks *stacks);

/*
 * Appends to `frames` the sample's native frames and `ruby`, from root to leaf.
 * `map` is what the process had mapped when it was sampled, which the sampler may not have known
 * yet. A library that the stack passes through is marked as needing its table. False if the
 * preloader has work to do first. `gap` is the reason for the first frames that are missing, if
 * any.
 */
bool native_stacks_weave(struct native_stacks *stacks, const struct native_sample *sample,
                         const struct code_map *map, const ruby_frames *ruby, id_list *frames,
                         enum reason_id *gap);

/* Adds the sample's kernel frames to `stack`. False if the preloader has work to do first. */
bool native_stacks_push_kernel(struct native_stacks *stacks, const struct native_sample *sample,
                               uint32_t *stack);

/* The marker for native frames that are missing. With `folded`, only `--frames all` shows it. */
uint32_t native_gap_frame(struct profile *profile, bool folded);
