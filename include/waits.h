/* What BPF tells of a thread that blocks, beside its stack and context. */
#pragma once

#include <linux/types.h>

enum wait_flag {
    /* As in `struct ruby_thread`. */
    WAIT_IS_QUEUED = 1 << 0,
    WAIT_IS_STOPPED = 1 << 1,
    WAIT_IS_UNTIMED = 1 << 2,
    WAIT_IS_BLOCKING = 1 << 3,
    WAIT_IS_COROUTINE = 1 << 4,
    WAIT_HAS_SCHEDULER = 1 << 5,
    WAIT_FOR_MUTEX = 1 << 6,

    WAIT_OWNS_GVL = 1 << 7,
    WAIT_BEHIND_VM_LOCK = 1 << 8, /* another Ractor has it */
    WAIT_HAS_ONE_CHILD = 1 << 9,
    WAIT_IS_INCIDENTAL = 1 << 10, /* for a page, or for a lock of the kernel's */

    /* What else its task has done since the last wait that was sent. */
    WAIT_AFTER_PREEMPTION = 1 << 11,
    WAIT_AFTER_UNSENT_SLEEP = 1 << 12,
};

/* What the system call of a wait names. */
enum wait_object {
    OBJECT_NONE,
    OBJECT_PEER,  /* the id of a `struct peer_record` */
    OBJECT_PIPE,  /* an id of one end, as in `struct child_record` */
    OBJECT_CHILD, /* its pid, as the waiting process sees it */
};

struct wait_facts {
    __u32 count; /* of the waits that it stands for */
    __u16 flags;
    __u16 object_kind; /* enum wait_object */
    __u64 object;
    __u64 holder; /* the thread that has the Mutex that it waits for, or else the GVL; or zero */
    __u32 youngest_child; /* of its task, by the kernel's own pid; or zero */
    __u32 call;           /* tells one read or write of the task from the next; or zero */
};

/* The longest is the path of a Unix socket, of 108 bytes. */
#define PEER_ADDRESS_SIZE 112

enum peer_family {
    PEER_UNIX = 1,
    PEER_IPV4 = 2,
    PEER_IPV6 = 10,
};

struct peer {
    __u16 family; /* enum peer_family */
    __u16 port;   /* in network order */
    __u32 length; /* of a path */
    __u64 address[PEER_ADDRESS_SIZE / 8];
};

#define PROGRAM_NAME_SIZE 16
#define STANDARD_STREAMS 3

struct child {
    __u32 kernel_pid;
    __u32 pid;                     /* as its parent sees it */
    __u64 pipes[STANDARD_STREAMS]; /* the ids of the far ends of those that are pipes */
    char name[PROGRAM_NAME_SIZE];
};
