/* Names the segments that BPF sends, and puts them together into Ruby stacks. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "process/table.h"

/* A stack that is deeper keeps both ends, around a marker. */
#define MAX_RUBY_DEPTH 4096

#define REASON_BIT(reason) (1U << (reason))

struct ruby_frame {
    uint64_t c_function; /* zero unless it is a method written in C */
    uint32_t frame;      /* in the profile */
    bool finish;         /* the VM was entered anew, from C, to run it */
    bool is_handler;
    uint8_t reason; /* enum reason_id: why it is a marker */
};

struct segment {
    const struct segment *parent;
    uint32_t stack; /* free for the caller, to keep the profile's id of the stack that ends here */
    uint16_t reasons; /* a bit for each enum reason_id, from the root to here */
    uint8_t count;
    struct ruby_frame frames[];
};

typedef VEC(struct ruby_frame) ruby_frames;

/* Its ids are the profile's. All zeroes is an empty one. */
struct ruby_stacks {
    struct map segments; /* by id */
    size_t bytes;
    bool wants_resend; /* something was missed that may be had if BPF sends its stacks anew */
    VEC(const struct segment *) chain;
};

/* Leaves it empty and usable. */
void ruby_stacks_deinit(struct ruby_stacks *stacks);

static inline void ruby_stacks_ask_again(struct ruby_stacks *stacks)
{
    stacks->wants_resend = true;
}

void ruby_stacks_take_segment(struct recorder *recorder, struct followed_process *followed,
                              const struct segment_record *record, size_t size);

/* The last segment of a stack, or NULL if the id is not known. */
static inline struct segment *ruby_stacks_find(const struct ruby_stacks *stacks, uint64_t id)
{
    return map_get(&stacks->segments, id);
}

/*
 * Replaces the contents of `frames` with a stack's, from the root on, as a backtrace would list
 * them. Returns its reasons.
 */
unsigned ruby_stacks_unfold(struct recorder *recorder, const struct segment *last,
                            ruby_frames *frames);
