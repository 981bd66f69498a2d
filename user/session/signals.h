/*
 * Catches SIGCHLD and every signal that would end rbpf. They stay blocked except during a sleep, so
 * none comes between a check and that sleep.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct caught_signal {
    int number;
    bool from_kernel; /* as those of a terminal are */
    pid_t sender;     /* zero if it is not known */
};

/* Call it before any thread starts. It gives the signal mask with which to sleep. */
void signals_catch(sigset_t *sleeping_mask);

/* Takes one that has come. Repeats of a signal that has not been taken yet count as one. */
bool signals_take(struct caught_signal *caught);

/* SIGINT, SIGTERM and SIGHUP. */
bool signal_asks_to_end(int number);

/* For a child process whose parent decides when it ends. */
void signals_ignore(void);
