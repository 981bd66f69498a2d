/* Threads' states, from the little that other profilers say of them. */
#pragma once

#include "profile/profile.h"

/*
 * Whether a label of rperf's or Datadog's is a state. A thread that has let go of the GVL gets
 * STATE_IO, for states_tell_waits_apart() to look at.
 */
bool state_of_label(const char *key, const char *text, enum thread_state *state);

/*
 * For a profiler that says only that a thread had let go of the GVL. It gives samples in STATE_IO
 * the state that their innermost method shows, if any, and leaves a note.
 */
void states_tell_waits_apart(struct profile *profile, const char *profiler);

/* The same for one that takes wall time with no states, whose samples are all running so far. */
void states_find_waits(struct profile *profile, const char *profiler);

/* Whether a frame of rbpf's own exports, such as [GC mark], stands for a state. */
bool state_of_marker(const char *name, enum thread_state *state);
