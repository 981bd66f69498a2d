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

/* Whether `count` more files could be opened now. If not, errno says why. */
bool proc_can_open(unsigned count);

/* Passes on what an open() returned, and counts it if it is such a failure. */
int proc_count_failure(int fd);

/*
 * A thread that has the process's memory: the first, unless that has exited and others go on. The
 * pid itself if there is none; -1, with errno, if rbpf lacks the resources to tell.
 */
pid_t proc_live_task(pid_t pid);

/*
 * open() of /proc/PID/NAME. The memory, mappings, executable, root, title and cgroup of a process
 * leave /proc/PID with its first thread, so here and below they are taken from a live one.
 */
int proc_open(pid_t pid, const char *name, int flags);

/* At most `limit` bytes of /proc/PID/NAME with a NUL after them, to free(); or NULL, with errno. */
char *proc_read(pid_t pid, const char *name, size_t limit, size_t *size);

/* All of /proc/PID/NAME, likewise. If it is longer than `limit`, errno is EFBIG. */
char *proc_read_whole(pid_t pid, const char *name, size_t limit);

/* The number after "FIELD:" in /proc/PID/status; or -1, with errno. */
long proc_status_number(pid_t pid, const char *field);

/* Zero if it cannot be read. */
uint64_t proc_resident_bytes(pid_t pid);

/* Whether there is a /proc/PID/NAME. With "", whether the pid is in use, if only by a zombie. */
bool proc_exists(pid_t pid, const char *name);

/* False only if it is known to be gone or a zombie. */
bool proc_is_alive(pid_t pid);

/* Each is to free(), or NULL. A title is the command line, which a program may have replaced. */
char *proc_title(pid_t pid);
char *proc_executable(pid_t pid);
char *proc_cgroup(pid_t pid);

/* Appends every process. False, with errno, if the list may be incomplete. */
bool proc_list(pid_list *pids);

/* Appends the tid of each thread, likewise. A process that has gone has none. */
bool proc_list_tasks(pid_t pid, pid_list *tids);

/* Zero if the process cannot be read, or has no parent that we can see. */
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
