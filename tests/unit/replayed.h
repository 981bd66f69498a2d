/*
 * A recorder on the replay back end. Behind every pid is one real Ruby,
 * tests/workloads/replayed.rb, which stands still; its stacks are read by the walkers that BPF
 * uses. It takes no privilege.
 */
#pragma once

#include <criterion/criterion.h>

#include "base/clock.h"
#include "recorder/recorder.h"
#include "sampler/replay.h"

#define RATE 100
#define TICK_NS (NS_PER_S / RATE)

/* Pids that no real process can have. */
#define MADE_UP_PID (TASK_SLOTS + 1)

struct replayed {
    struct profile profile;
    struct recorder *recorder; /* NULL once finished */
    struct replay *replay;
    pid_t pid; /* the real one, which is its main thread's tid too */
    char proc[64];
    char told[4096];
};

extern struct replayed replayed;

/* Starts the Ruby, in Object#first, and the replay. Returns `options` with its rate and sampler. */
struct recorder_options replayed_prepare(struct recorder_options options);

/* Does that, and creates the recorder. */
void replayed_create(struct recorder_options options);

/* Does that, and attaches. */
void replayed_attach(struct recorder_options options);
void replayed_destroy(void);

/* Moves the Ruby's main thread to "first", "second" or "third". */
void ruby_enters(const char *method);

/* Makes that thread's stack unreadable, and the next call readable again. */
void ruby_toggle_stack(void);

/* Gives a pid the Ruby's folder of /proc, and takes it away. */
void pid_appears(pid_t pid);
void pid_vanishes(pid_t pid);

/* Both, with the record of it. */
void ruby_forks(pid_t parent, pid_t child);
void ruby_exits(pid_t pid);

/* A sample of the main thread, with the segments that are new, as a CPU has it before sending it.
 */
struct unsent_sample {
    bool is_taken;
    struct sample_record sample;
    size_t segment_size;
    struct segment_record segment;
};

struct unsent_sample begin_sample(pid_t pid);
void end_sample(const struct unsent_sample *unsent);

/* So many periods pass without the loader, each ending in a sample of that pid. */
void take_samples(pid_t pid, unsigned count);

/* The loader runs for that long. */
void run_loader(uint64_t ns);

/* Finishes the recording, and checks that it adds up. */
void finish_recording(void);
void assert_adds_up(const struct profile *profile);

bool has_frame(const struct profile *profile, uint32_t stack, const char *name);

/* The ticks that have a frame of that name, in one pid or with 0 in any. */
uint64_t samples_in(const struct profile *profile, pid_t pid, const char *name);
uint64_t samples_in_state(const struct profile *profile, enum thread_state state);
uint64_t reason_count(const struct profile *profile, const char *name);
bool has_note(const struct profile *profile, const char *part);

/* The first executable mapping of the Ruby whose path has that in it. */
uint64_t code_address(const char *part);
