/*
 * Hardware breakpoints on the sqlite3 gem's C functions, as SQLite makes no system call for a
 * query. The precompiled gem has no symbols, so they are the gem's own methods and not SQLite's.
 */
#pragma once

#include "process/table.h"

/* Of the process that loaded the gem, and of the forks that have inherited them since. */
struct sqlite_breakpoints {
    size_t references;
    VEC(int) fds;
    uint64_t mapped_ns;        /* zero if the gem was there before the recording */
    uint64_t begun_ns, set_ns; /* when the first thread got them, and the last */
    char *shortfall;           /* a note on what they miss, or NULL */
};

bool sqlite_is_in(const struct mapping *mapping);

/*
 * They come with one reference, also if none could be set. `room` is how many the CPU has to spare.
 * If `obstacle` is not NULL, it says why the machine has none.
 */
struct sqlite_breakpoints *sqlite_breakpoints_create(const struct followed_process *process,
                                                     const struct mapping *mapping, size_t room,
                                                     const char *obstacle);

/* Takes them from every thread that has them. */
void sqlite_breakpoints_close(struct sqlite_breakpoints *breakpoints);

/* Drops a reference. It takes NULL. */
void sqlite_breakpoints_release(struct sqlite_breakpoints *breakpoints);
