/*
 * Wall mode. The timers sample the threads that are on a CPU, as in cpu mode. A thread that blocks
 * is sampled as it does, and its ticks go to that sample until it runs again. Just after the timers
 * fire, the loader accounts for all the others from the VM's own state. A thread whose task has not
 * changed since the last tick is not read again, so waiting costs next to nothing.
 */
#pragma once

#include "naming/namer.h"

struct wall;

/* Call it as soon as the timers have started, for the ticks to follow theirs. All must outlive it.
 */
struct wall *wall_create(struct sampler *sampler, struct process_table *processes,
                         struct namer *namer, struct sample_sink *sink,
                         const struct context_rules *rules);
void wall_destroy(struct wall *wall);

/* Call it first, in cpu mode: the profile gets the waits alone, and threads are seldom inspected.
 */
void wall_keep_only_waits(struct wall *wall);

/* Begin and end the accounts of a Ruby's threads, at `time`. The second accepts any process. */
void wall_add_process(struct wall *wall, struct followed_process *process, uint64_t time);
void wall_end_process(struct wall *wall, const struct followed_process *process, uint64_t time);

/* How long the recorder may sleep, if no longer than `timeout_ns`. */
uint64_t wall_timeout(const struct wall *wall, uint64_t timeout_ns);

/*
 * Takes a timer's sample, unless it is of no thread that has an account. If that is pending,
 * it only sets a tick aside, and the caller adds the sample later.
 */
bool wall_take_sample(struct wall *wall, const struct sample_record *record,
                      struct named_sample named, bool is_pending);

/* Takes any of the records that tell of waits. */
void wall_take_record(struct wall *wall, const struct record_header *record);

/* Whether a tick has passed, and there are threads for the next step to inspect. */
bool wall_is_due(const struct wall *wall);

/* Inspects the threads, if a tick has passed. The timers' samples must have been taken in. */
void wall_step(struct wall *wall);

/* Adds all that is known to the profile. */
void wall_flush(struct wall *wall);

/* Does that, and lets go of the profile's ids. */
void wall_forget(struct wall *wall);

/* Call it after a step. The ticks from then on are those of a rate halved so many times. */
void wall_lower_rate(struct wall *wall, uint32_t halvings);

/* Ends all accounts. */
void wall_finish(struct wall *wall);

/* As of the last flush: the ticks of all threads, less the samples that the sampler lost. */
uint64_t wall_ticks_taken(const struct wall *wall);

/* Of the processes whose accounts have ended. */
uint64_t wall_thread_count(const struct wall *wall);
