/* What the loader and the BPF programs tell each other through maps and global variables. */
#pragma once

#include <linux/types.h>

#include "gc_state.h"
#include "vm.h"

/* How many processes can be followed at once, Ruby or not. */
#define MAX_PROCESSES 16384

/* What a profile's samples are of. Its counters count no others. */
enum sampled {
    SAMPLED_TIME,
    SAMPLED_ALLOCATIONS, /* the timers sample too, to tell requests and jobs apart */
    SAMPLED_FAULTS,
};

/* Fixed before the programs load. */
struct sampler_config {
    __u32 pid_namespace; /* the loader's, by inode number; zero for the first */
    __u32 period_ns;     /* at the rate that was asked for */
    __u32 thread_timers; /* the loader may use them */
    __u32 follow_children;
    __u32 native;
    __u32 extends_pool; /* the loader may, past UNWIND_POOL_WORDS */
    __u32 gauge;
    __u32 method_slot_mask;
    __u32 seen_slot_mask;
    __u32 wake_threshold; /* bytes in the ring buffer at which the loader is woken */
    __u32 wall;
    __u32 slices;    /* the hooks of `wall` serve a profile of CPU time */
    __u32 loader;    /* its tid */
    __u32 has_rules; /* see context_rules.h */
    __u32 sampled;   /* enum sampled */
    __u32 allocations;
    __u32 fault_interval_ns; /* between the samples of a CPU, in the long run */
    __u32 query_scratches;   /* the index of the first; see bpf/query_sample.h */
};

/* Set in the period of a thread's timer, and not in a CPU's. BPF has no other way to tell. */
#define THREAD_TIMER_BIT 1ULL

struct timer_state {
    /* The loader sets these. */
    __u32 halvings;       /* of the rate, for --max-overhead */
    __u32 are_on_threads; /* the ticks of the other kind are passed over */

    /* BPF counts these. */
    __u64 tasks; /* threads, processes and programs that followed processes have started */
    __u64 cpu_changes;
};

/* What BPF remembers of a program's collector and allocator. */
struct gc_watch {
    __u64 runs_sent;  /* one more than GC.count in the last RECORD_GC */
    __u64 time_sent;  /* GC.total_time in it */
    __u64 was_timed;  /* that had grown since the record before */
    __u64 gc_ticks;   /* periods, while the collector ran */
    __u32 markings;   /* at the last tick */
    __u32 misses;     /* traps since the latest refill that were none */
    __u64 major_runs; /* at the last tick that saw a new marking */
    __u64 last_slot;  /* of the latest refill */
    __u32 last_markings;
    __u32 awaits_object; /* no RECORD_OBJECT has told what that slot got */
};

/* By pid. BPF keeps these current through forks, execs and exits. */
struct followed {
    __u64 serial;
    __u64 since_ns;
    __u64 exited;
    struct gc_watch gc;
};

/*
 * By serial. The loader writes these and a fork copies them. A process without one is still being
 * examined: its samples are sent without stacks.
 */
struct target {
    __u32 is_ruby;      /* if not, it is not sampled */
    __u32 native_space; /* its position in the pool of include/unwind.h */
    __u64
        first_thread_is_main; /* it runs Ruby's main thread; set only if ARCH_THREAD_POINTER_LAGS */
    struct vm vm;
    struct allocator allocator;
};

/*
 * Each CPU has two sets, which generations of stack ids use in turn. Once the loader has raised the
 * generation, the other set stands still, and tells exactly what came before.
 */
#define COUNTER_SETS 2

struct sampler_counters {
    __u64 taken;           /* of processes with a `struct target` that says Ruby */
    __u64 ring_full;       /* those of them that were not sent */
    __u64 unexamined_lost; /* samples of processes without a target that were not sent */
    __u64 events_lost;     /* forks, execs and exits that found the ring buffer full */
    __u64 not_followed;    /* children past MAX_PROCESSES */
    __u64 waits_lost;      /* that were to be sent, and could not be */
    __u64 refills_lost;    /* beside samples of time; otherwise they are in `ring_full` */
    __u64 throttles;       /* counted by the loader, from the timers' events */
    __u64 gauge_readings;
    __u64 gauge_speeds; /* their sum, in loops a second */
    __u64 sampled_ns;   /* these four are of all followed processes */
    __u64 switches;     /* only with `thread_timers` */
    __u64 interrupts;   /* of timers and breakpoints, and switches that stop a timer */
    __u64 busy_ns;      /* in the programs that take samples */
    __u64 unused[2];    /* so that no two CPUs share a cache line */
};

/* One slot of the tables in which the Ruby walker remembers the ids of methods and segments. */
struct id_slot {
    __u64 check;
    __u64 id;
};
