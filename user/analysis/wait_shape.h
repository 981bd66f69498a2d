/* What one stack says, by itself, of whether its thread waits for work. idle.h weighs it. */
#pragma once

#include "profile/profile.h"

/* How many calls may lie between a thread's own block and its wait for work. */
#define WAIT_SHAPE_MAX_STEPS 4

enum wait_kind {
    WAIT_OTHER,   /* no wait, or one for something in particular */
    WAIT_QUEUE,   /* on a Queue, a condition variable or a Ractor's port */
    WAIT_SLEEP,   /* for time to pass */
    WAIT_SELECT,  /* until a descriptor is ready */
    WAIT_JOIN,    /* for another thread */
    WAIT_ACCEPT,  /* for a connection to come in */
    WAIT_REACTOR, /* a fiber scheduler has no fiber to run */
    WAIT_SERVER,  /* a place where a known server or job runner waits for work */
};

/*
 * A step is a method or block that does more than loop, lock or pass a wait on. Each is known by a
 * hash of its name and place, which is the same in every profile.
 */
struct wait_shape {
    enum wait_kind kind;
    uint64_t steps[WAIT_SHAPE_MAX_STEPS + 1]; /* the outermost, from the thread's own block on */
    uint32_t step_count;
    int32_t line;         /* from which the last step waits */
    bool is_outermost;    /* the last of `steps` waits, and no loop called a step */
    bool is_in_loop;      /* of Kernel#loop, or of a method that is named for its looping */
    bool has_application; /* anywhere on the stack */
};

/* Remembers what it has learnt of each frame. */
struct shape_reader {
    const struct profile *profile;
    struct frame_traits *traits; /* by frame */
    id_list frames;
};

void shape_reader_init(struct shape_reader *reader, const struct profile *profile);
void shape_reader_deinit(struct shape_reader *reader);

struct wait_shape wait_shape_of(struct shape_reader *reader, uint32_t stack);
