/*
 * A back end that sends what a script tells it to, and keeps its tables as the BPF programs do. It
 * also stands in for the clocks and /proc, so a recording by it needs no privilege and comes out
 * the same every time. Its clock moves only while the loader waits, or by replay_pass().
 */
#pragma once

#include "sampler/sampler.h"
#include "task_states.h"

struct replay;

/*
 * `proc` is a folder to take for /proc, in which the script links each pid to a real process. The
 * real system is back once the sampler is destroyed. There can be one at a time.
 */
struct replay *replay_create(const char *proc);
struct sampler *replay_sampler(struct replay *replay);

/* Time passes without the loader. */
void replay_pass(struct replay *replay, uint64_t ns);

/* While the ring buffer is full, every record is lost. */
void replay_set_ring_full(struct replay *replay, bool is_full);

/* Calls `hook` while the generation is raised, as samples of both can then be under way. */
void replay_on_new_generation(struct replay *replay, void (*hook)(void *context), void *context);

/* Each happens now. A NULL `path` stands for mapping events that were lost. */
void replay_fork(struct replay *replay, pid_t parent, pid_t child);
void replay_exec(struct replay *replay, pid_t pid);
void replay_exit(struct replay *replay, pid_t pid);
void replay_map(struct replay *replay, pid_t pid, const char *path);

/* A task whose wait was sent also reports that it is woken, and that it is on a CPU. */
void replay_set_task(struct replay *replay, pid_t tid, enum task_state state);

/* Sends a begun sample as the wait of its task, which falls asleep. Its `wait` must be set. */
void replay_block(struct replay *replay, struct sample_record *sample);

/*
 * Begins a timer's sample. If it returns the process's target, the script adds the stack, sending
 * its new parts with replay_send(), and ends the sample whenever it likes. Otherwise all is done.
 */
const struct target *replay_begin_sample(struct replay *replay, pid_t pid, pid_t tid,
                                         struct sample_record *sample);
bool replay_send(struct replay *replay, const void *record, size_t size);
void replay_end_sample(struct replay *replay, const struct sample_record *sample);

/* The id of the space by which that target's native stacks are unwound, or zero. */
uint32_t replay_space_id(const struct replay *replay, const struct target *target);
