/* What /proc tells of a live process. Pids are those of our own PID namespace. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "walk/memory.h"

typedef VEC(pid_t) pid_list;

/* Fails unless /proc is that of our PID namespace, whose inode number it gives. */
bool proc_own_namespace(uint32_t *inode, struct error *err);

/* Whether an errno says that rbpf is out of descriptors or memory, and so nothing of a process. */
bool is_resource_error(int code);

/* How many opens in this folder have failed in that way. Any thread may ask. */
uint64_t proc_resource_failures(void);

/* Passes on what an open() returned, and counts it if it is such a failure. */
int proc_count_failure(int fd);

/* open() of /proc/PID/NAME. */
int proc_open(pid_t pid, const char *name, int flags);

/* At most `limit` bytes of /proc/PID/NAME with a NUL after them, to free(); or NULL, with errno. */
char *proc_read(pid_t pid, const char *name, size_t limit, size_t *size);

/* The number after "FIELD:" in /proc/PID/status, or -1. */
long proc_status_number(pid_t pid, const char *field);

/* Whether there is a /proc/PID/NAME. With "", whether the pid is in use, if only by a zombie. */
bool proc_exists(pid_t pid, const char *name);

/* Neither gone nor a zombie. */
bool proc_is_alive(pid_t pid);

/* Each is to free(), or NULL. A title is the command line, which a program may have replaced. */
char *proc_title(pid_t pid);
char *proc_executable(pid_t pid);
char *proc_cgroup(pid_t pid);

/* Appends every process. */
void proc_list(pid_list *pids);

/* Appends the numbers among the names in one of /proc's folders. */
void proc_list_numbers(const char *path, pid_list *pids);

/* Zero if the process is gone or has no parent that we can see. */
pid_t proc_parent(pid_t pid);

/*
 * The memory of the program that a process runs when this is opened. After an exec or an exit,
 * reads fail: they never reach another program that has the pid. Reading disturbs no process.
 */
struct proc_memory {
    struct memory memory;
    int fd;
};

/* `memory` must not move while it is open. */
bool proc_memory_open(struct proc_memory *memory, pid_t pid, struct error *err);

/* Harmless on one that is all zeroes or closed. Reads then fail. */
void proc_memory_close(struct proc_memory *memory);

/* Fails with the reason why `what` of the process could not be read, from errno, and a remedy. */
bool proc_fail(struct error *err, pid_t pid, const char *what);
