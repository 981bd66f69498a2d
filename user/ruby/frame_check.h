/*
 * Tells whether a frame in the copy of a running thread's stack belongs where it is. It may be left
 * from a call that has returned, or be half written, or have been copied after its caller had moved
 * on. The evidence is the program itself: the call that the caller's instruction makes, and the
 * block that it was given. What has been shown once is remembered.
 */
#pragma once

#include "ruby/stack_copy.h"

/* From the best to the worst. */
enum frame_verdict {
    FRAME_SOUND,
    FRAME_LIKELY,       /* it has the name that is called, but the call last went elsewhere */
    FRAME_DOUBTFUL,     /* nothing shows that its caller calls it */
    FRAME_CONTRADICTED, /* its caller calls something else, or its own parts do not match */
    FRAME_UNREADABLE,
};

struct frame_finding {
    enum frame_verdict verdict;
    uint64_t open_questions[2]; /* what frame_checker_accept() remembers */
};

struct frame_checker;

struct frame_checker *frame_checker_create(void);
void frame_checker_destroy(struct frame_checker *checker);

/*
 * Checks the frames of a copy from the one at `*frame` inwards, and stops at the first that is not
 * sound. `*frame` is then that one, or else the innermost. Those before it must be sound.
 */
struct frame_finding frame_checker_run(struct frame_checker *checker,
                                       const struct stack_source *source,
                                       const struct stack_copy *copy, const struct vm_stack *stack,
                                       uint64_t *frame);

/* Whether a frame that is not sound may be of a call that has returned, or has yet to begin. */
bool frame_may_be_stale(struct frame_checker *checker, const struct stack_source *source,
                        const struct stack_copy *copy, const struct vm_stack *stack,
                        uint64_t frame);

/* The frame has proved to be real in some other way, and its like are sound from now on. */
void frame_checker_accept(struct frame_checker *checker, const struct frame_finding *finding);
