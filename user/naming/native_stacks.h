/* Turns a sample's native and kernel addresses into frames, among those of its Ruby stack. */
#pragma once

#include "codemap/code_map.h"
#include "codemap/preloader.h"
#include "naming/weave.h"
#include "unwind.h"

#define MARKER_NATIVE_GAP "[native frames missing]"

/* All zeroes but for the first two members is a new one. */
struct native_stacks {
    struct profile *profile;
    struct code *code;

    struct map callers; /* by id */
    size_t bytes;       /* about how much memory those take */

    struct preloader preloader;
    struct map kernel_frames; /* by address */
    uint32_t generation;      /* of the profile that those are in */

    /* The stack in hand. A frame outside every library has no site. */
    VEC(struct weave_native) frames;
    VEC(const struct native_location *) sites;
};

void native_stacks_deinit(struct native_stacks *stacks);

/* Keeps a list of callers from BPF, until native_stacks_forget(). */
void native_stacks_add(struct native_stacks *stacks, const struct native_stack_record *record,
                       size_t size);
void native_stacks_forget(struct native_stacks *stacks);

/*
 * Appends to `frames` the sample's native frames and `ruby`, from root to leaf.
 * `map` is what the process had mapped when it was sampled, which BPF may not have known yet. A
 * library that the stack passes through is marked as needing its table. False if the preloader has
 * work to do first.
 */
bool native_stacks_weave(struct native_stacks *stacks, const struct native_sample *sample,
                         const struct code_map *map, const ruby_frames *ruby, id_list *frames,
                         enum unwind_failure *failure);

/* `stack`, with the sample's kernel frames after it. The preloader must have their symbols. */
uint32_t native_stacks_push_kernel(struct native_stacks *stacks, const struct native_sample *sample,
                                   uint32_t stack);
