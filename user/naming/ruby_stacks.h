/* Names the segments that the walker sends, and puts them together into Ruby stacks. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "process/table.h"

/* A stack that is deeper keeps both ends, around a marker. */
#define MAX_RUBY_DEPTH 4096

struct ruby_frame {
    uint64_t c_function; /* zero unless it is a method written in C */
    uint32_t frame;      /* in the profile */
    bool finish;         /* the VM was entered anew, from C, to run it */
    bool is_handler;
    bool is_file;
    uint8_t reason; /* enum reason_id: why it is a marker */
};

struct segment {
    struct segment *parent;
    uint32_t stack;   /* the profile's id of the stack that ends here, once that has been needed */
    uint32_t reasons; /* of REASON_BIT(), from the root to here */
    uint32_t loading; /* string: the path of the innermost file whose top level runs */
    uint16_t depth;   /* the frames from the root to here */
    uint8_t count;
    struct ruby_frame frames[];
};

typedef VEC(struct ruby_frame) ruby_frames;

/* Begin it with the profile, and zeroes. */
struct ruby_stacks {
    struct profile *profile;
    struct map segments; /* by id */
    size_t bytes;
    bool wants_resend; /* something was missed that may be had if the stacks are sent anew */
    VEC(struct segment *) chain;
};

/* Frees all that it holds, and leaves it usable. */
void ruby_stacks_forget(struct ruby_stacks *stacks);

void ruby_stacks_take_segment(struct ruby_stacks *stacks, struct followed_process *process,
                              const struct segment_record *record, size_t size);

/* A stack that was changing lacks only its innermost frames. */
static inline bool sample_has_stack(const struct sample_record *record)
{
    return !record->failure || record->failure == REASON_STACK_CHANGING;
}

/* The last segment of a sample's stack, or NULL if it has none that is known. */
static inline struct segment *ruby_stacks_find(const struct ruby_stacks *stacks,
                                               const struct sample_record *record)
{
    return sample_has_stack(record) ? map_get(&stacks->segments, record->ruby_stack) : NULL;
}

/* The string of the file that made the innermost call of a method, or zero. */
uint32_t ruby_stacks_file_of_caller(const struct ruby_stacks *stacks,
                                    const struct sample_record *record, const char *method);

/* The id of the stack that ends with a segment no deeper than MAX_RUBY_DEPTH. */
uint32_t ruby_stacks_intern(struct ruby_stacks *stacks, struct segment *last);

/*
 * Replaces the contents of `frames` with a sample's, from the root on, as a backtrace would list
 * them; or with the marker that says why it has none. Returns its reasons.
 */
unsigned ruby_stacks_unfold(struct ruby_stacks *stacks, const struct sample_record *record,
                            ruby_frames *frames);
