/* What BPF sends through the ring buffer. */
#pragma once

#include <linux/types.h>

#include "gc_state.h"
#include "hash.h"
#include "queries.h"
#include "reasons.h"
#include "unwind.h"
#include "waits.h"

enum record_kind {
    RECORD_SAMPLE,
    RECORD_RUBY_SEGMENT,
    RECORD_NATIVE_STACK,
    RECORD_FORK,
    RECORD_EXEC,
    RECORD_EXIT,
    RECORD_ANY_EXEC,   /* some process has run exec */
    RECORD_MOVE,       /* some process has changed its cgroup */
    RECORD_WAKE,       /* a watched task has changed its state, or a new one needs a timer */
    RECORD_FIRST_TICK, /* a `struct task_record`, for the sampler itself */

    /* Wall mode's waits. */
    RECORD_BLOCKED, /* a `struct sample_record` of a thread that leaves its CPU to sleep */
    RECORD_WOKEN,   /* each a `struct task_record`, about the task of such a sample */
    RECORD_RESUMED,
    RECORD_PEER,
    RECORD_CHILD_EXEC,
    RECORD_CHILD_EXIT,
    /* Memory. */
    RECORD_GC,
    RECORD_REFILL, /* these two are each a `struct sample_record` */
    RECORD_FAULT,
    RECORD_OBJECT,
    RECORD_ALLOCATED,

    RECORD_POLLED, /* a `struct sample_record` with a weight of its own */
    RECORD_QUERY,  /* a `struct sample_record` */
    RECORD_SLICE,
};

struct record_header {
    __u16 kind;       /* enum record_kind */
    __u16 generation; /* of the stack ids in this record */
    __u32 pid;        /* in the loader's PID namespace */
    __u64 serial;     /* names one program run by one pid, and is never used again */
};

struct process_record {
    struct record_header header;
    __u64 time;
    __u64 parent;    /* the serial of the process that forked, or of the program before the exec */
    __u64 inherited; /* whether a fork copied the parent's `struct target` */
};

struct task_record {
    struct record_header header;
    __u64 time;
    __u64 tid;
};

/* All the CPU time that a thread had used as it came onto a CPU, and as it left. */
struct slice_record {
    struct record_header header;
    __u64 begin_ns, end_ns;
    __u64 tid;
};

/* The other end of a socket, sent only when its id is new. */
struct peer_record {
    struct record_header header;
    __u64 id;
    struct peer peer;
};

/* The header is that of the parent. */
struct child_record {
    struct record_header header;
    __u64 time;
    struct child child;
};

/* Sent at the first tick after a GC. */
struct gc_record {
    struct record_header header;
    __u64 time;
    __u64 gc_ticks; /* as in `struct gc_watch` */
    struct gc_reading gc;
};

enum count_moment {
    COUNTED_AT_TICK,
    COUNTED_AT_FORK, /* of the child */
    COUNTED_AT_EXIT, /* from Linux 6.16 on, which has not yet taken the memory away */
};

/* Sent only while allocations are sampled. */
struct allocated_record {
    struct record_header header;
    __u32 moment;     /* enum count_moment */
    __u16 has_marked; /* since the tick before */
    __u16 is_missing; /* its traps are no refills */
    struct allocated allocated;
};

/* The first two words of the object that the slot of a RECORD_REFILL got. */
struct object_record {
    struct record_header header;
    __u64 slot;
    __u64 flags;
    __u64 class;
};

/* A program counter is aligned, which leaves its low bits for these. */
#define RAW_FRAME_FINISH 1 /* the VM was entered anew, from C, to run this frame */
#define RAW_FRAME_CUT 2    /* no frame, but the place where some were left out */
#define RAW_FRAME_FLAGS 7

struct raw_frame {
    __u64 method; /* see walk/ruby_method.h; zero if the frame could not be read */
    __u64 pc;
    __u64 iseq; /* zero for a C method */
    __u64 cme;  /* zero outside any method */
};

/*
 * A Ruby stack travels as a chain of segments, each sent only when its id is new. An id covers all
 * frames from the root on, so the last segment's id is the stack's.
 */
#define SEGMENT_FRAMES 16

/* The id of the empty stack, from which all others of a process and a generation descend. */
static inline __attribute__((always_inline)) __u64 stack_root_id(const struct record_header *header)
{
    return hash_mix(header->serial, header->generation);
}

struct segment_record {
    struct record_header header;
    __u64 id;
    __u64 parent;
    struct raw_frame frames[SEGMENT_FRAMES]; /* outermost first; the record ends with the last */
};

/* The callers of a sample's native code, sent only when their id is new. */
struct native_stack_record {
    struct record_header header;
    __u64 id;
    __u64 callers[UNWIND_MAX_FRAMES]; /* within each call, nearest first; it ends with the last */
};

/* The first values of enum thread_state. */
enum activity {
    ACTIVITY_RUNNING,
    ACTIVITY_NOGVL,
    ACTIVITY_GC_MARK,
    ACTIVITY_GC_SWEEP,
    ACTIVITY_GC_COMPACT,
};

#define THREAD_NAME_SIZE 64

/* The values of context_values.h follow the record. */
struct sample_record {
    struct record_header header;
    __u64 time;
    __u64 ruby_stack;
    __u64 thread;      /* its rb_thread_t; zero on a thread that runs no Ruby */
    __u64 thread_proc; /* the block that the thread was given */
    __u64 fiber;       /* its execution context */
    __u32 gc_stamp;    /* while this is the same, no object's address is used again */
    __u32 values_size;
    __u32 activity;    /* enum activity */
    __u16 is_excluded; /* by --when; such a sample has no stack, and is sent only in wall mode */
    __u16 halvings;    /* of the rate, when it was taken */
    __u32 tid;
    __u16 failure; /* enum reason_id */
    __u16 thread_name_length;
    char thread_name[THREAD_NAME_SIZE];
    union {
        struct wait_facts wait;   /* in a RECORD_BLOCKED */
        struct refill refill;     /* in a RECORD_REFILL */
        struct query_facts query; /* in a RECORD_QUERY */
        __u64 faults;             /* that a RECORD_FAULT stands for */
        __u64 ticks;              /* and a RECORD_POLLED */
    };
    struct native_sample native; /* must be last: the record ends with its last kernel frame */
};

static inline __u64 sample_ticks(const struct sample_record *record)
{
    return record->header.kind == RECORD_POLLED ? record->ticks : 1;
}
