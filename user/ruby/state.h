/* Tells what a thread is doing, from what the VM and the kernel say of it. */
#pragma once

#include "profile/profile.h"
#include "ruby/threads.h"

/* A thread that the kernel would run, but that has no CPU. */
enum thread_state ruby_state_of_runnable(const struct ruby_thread *thread,
                                         const struct ruby_gvl *gvl);

/* A thread that sleeps in the kernel, or has no native one. `leaf` is its innermost method. */
enum thread_state ruby_state_of_sleeper(const struct ruby *ruby, const struct ruby_thread *thread,
                                        const struct ruby_gvl *gvl, const char *leaf);

/* The same from what BPF saw as it blocked: a set of `enum wait_flag`. */
enum thread_state ruby_state_of_wait(unsigned flags, const char *leaf);

/* A thread that is on a CPU and holds its GVL. */
enum thread_state ruby_state_of_owner(const struct ruby *ruby, const struct ruby_thread *thread);
