/* The code that a process has mapped, and the files behind it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "proc/proc.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t device;
    uint64_t inode;   /* zero for memory that no file backs */
    uint64_t time;    /* when it was made, if the kernel announced it; otherwise zero */
    const char *path; /* as its process knows it: empty, or a name such as "[vdso]", if no file */
};

struct mappings {
    VEC(struct mapping) list; /* by address */
    char *text;
};

/* The text of /proc/PID/maps, to free(); or NULL, with errno. */
char *maps_read(pid_t pid);

/* Only executable mappings. A process that has exited has none, or fails with ESRCH. */
bool mappings_init(struct mappings *mappings, pid_t pid, struct error *err);
void mappings_deinit(struct mappings *mappings);

/*
 * Opens the regular file behind a mapping for reading, or returns -1 with errno. It goes through
 * the process, so the file may be in a container, outside a chroot, deleted or replaced; without
 * CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE, a deleted one can be had only if it is the executable.
 */
int mapping_open(const struct mapping *mapping, pid_t pid);

/*
 * Opens, as O_PATH, the root under which to look for a mapping's debug files: the process's own,
 * unless it has since called chroot() and left the file outside. Or returns -1 with errno.
 */
int mapping_open_root(const struct mapping *mapping, pid_t pid);

/* A file, as mappings name it. */
struct mapped_file {
    uint64_t device;
    uint64_t inode;
};

/*
 * Opens the memory of a process that was seen to map `file`. An exec may have come between, so it
 * fails with ESRCH unless the file is still mapped. What is open then belongs to no later program.
 */
bool mapped_file_open_memory(struct mapped_file file, pid_t pid, struct proc_memory *memory,
                             struct error *err);

/* Names a file's contents: unlike an inode number, it is not reused by another file. Or zero. */
uint64_t file_fingerprint(int fd);
