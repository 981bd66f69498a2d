/*
 * Samples a thread from the loader, with the BPF program's walkers and caches. That is for threads
 * which no timer interrupts: because they are not on a CPU, or because they are polled.
 */
#pragma once

#include "config.h"
#include "context_rules.h"
#include "records.h"
#include "ruby/threads.h"

struct ruby_observer;

struct ruby_observer_options {
    const struct context_rules *rules; /* or NULL; they outlive the observer */
    struct id_slot *methods;           /* a table that outlives the observer, and may be BPF's */
    uint32_t method_slot_mask;
    bool stacks_move; /* a thread may run while it is read, and the caller would not know */

    /* Hears each segment of a stack that may be new. */
    void (*segment)(void *context, const struct segment_record *record, size_t size);
    void *context;
};

struct ruby_observer *ruby_observer_create(const struct ruby_observer_options *options);
void ruby_observer_destroy(struct ruby_observer *observer);

/* Whether a thread's samples are excluded unless it has some label set. */
bool ruby_observer_requires_label(const struct ruby_observer *observer);

struct observation {
    const void *values;          /* the sample's, which hold until the next call */
    const struct memory *memory; /* gives what was read again, until then too */
    bool met_new_method;         /* which must be named before it is collected */
    bool has_moved;              /* with `stacks_move`: the thread was seen to run */
};

/*
 * Completes a sample whose header, time and tid are set, as BPF would but for its state and its
 * native frames.
 */
struct observation ruby_observe(struct ruby_observer *observer, const struct ruby *ruby,
                                const struct ruby_thread *thread, struct sample_record *sample);
