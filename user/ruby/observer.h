/*
 * Samples a thread from the loader, with the BPF program's walkers and caches. That is for threads
 * which no timer interrupts, because they are not on a CPU.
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

    /* Hears each segment of a stack that may be new. */
    void (*segment)(void *context, const struct segment_record *record, size_t size);
    void *context;
};

struct ruby_observer *ruby_observer_create(const struct ruby_observer_options *options);
void ruby_observer_destroy(struct ruby_observer *observer);

/*
 * Completes a sample whose header and time are set, as BPF would but for its state and its native
 * frames. Returns its values, which hold until the next call.
 */
const void *ruby_observe(struct ruby_observer *observer, const struct ruby *ruby,
                         const struct ruby_thread *thread, struct sample_record *sample);
