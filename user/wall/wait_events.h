/*
 * Follows a thread through the waits that the sampler reports: it blocks, is woken, and gets a CPU.
 * The ticks in between go to the stack that it blocked with, so nothing has to be read for them.
 */
#pragma once

#include "wall/peers.h"
#include "wall/thread_table.h"

/* `named` is that of the record, but for its state. */
void wait_events_blocked(struct thread_table *table, struct wall_thread *thread,
                         const struct sample_record *record, struct named_sample named,
                         const peer_names *peers);

/* Takes a RECORD_WOKEN or a RECORD_RESUMED. */
void wait_events_progress(struct thread_table *table, const struct task_record *record);

/* The thread is in its GVL's queue. From 3.3 on, it may have been put there without being woken. */
void wait_events_queued(struct thread_table *table, struct wall_thread *thread, uint64_t owner);

/* The records of the end of its wait were lost, if it has one. */
void wait_events_abandon(struct thread_table *table, struct wall_thread *thread);
