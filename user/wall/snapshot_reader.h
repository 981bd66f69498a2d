/* Attaches to the process of a snapshot, and reads stacks from it. */
#pragma once

#include "naming/sample_context.h"
#include "naming/thread_names.h"
#include "process/examine.h"
#include "ruby/observer.h"
#include "wall/snapshot_model.h"

/* The process runs on meanwhile, so what it changes is read until it makes sense. */
#define SNAPSHOT_ATTEMPTS 20

struct snapshot_reader {
    struct snapshot *snapshot;
    struct process_table table; /* of one process, and without a sampler */
    struct followed_process *process;
    struct examiner examiner;
    struct ruby_stacks stacks;
    struct thread_names thread_names;
    struct rule_set *rules;
    struct context_namer contexts; /* once there are rules */
    ruby_frames frames;
    struct ruby ruby;
    struct ruby_observer *observer;
    struct id_slot *methods;
    struct proc_tasks tasks;
    VEC(struct ruby_thread) views; /* one for each of the snapshot's threads */
};

/* Whatever it returns, call snapshot_reader_deinit(). The reader must not move. */
bool snapshot_reader_init(struct snapshot_reader *reader, struct snapshot *snapshot, pid_t pid,
                          const struct snapshot_options *options, struct error *err);
void snapshot_reader_deinit(struct snapshot_reader *reader);

/* Replaces `stack` with that of `view->ec`, and completes `record`. Returns whether it is whole. */
bool snapshot_read_stack(struct snapshot_reader *reader, const struct ruby_thread *view,
                         struct sample_record *record, struct snapshot_stack *stack);
