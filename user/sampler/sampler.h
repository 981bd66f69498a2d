/*
 * The source of samples. Every back end sends the records of include/records.h, and keeps a table
 * of the processes that it follows through their forks, execs and exits.
 *
 * Create one with a back end's own function, open it before any other use, and destroy it.
 */
#pragma once

#include <signal.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"
#include "config.h"
#include "context_rules.h"
#include "proc/maps.h"
#include "records.h"
#include "sampler/record_queue.h"
#include "unwind/pool.h"

struct sampler;

struct sampler_options {
    uint32_t rate; /* of the timers */
    enum sampled sampled;
    uint32_t fault_rate;
    bool follow_children;
    const struct context_rules *rules; /* or NULL */
    bool timed;                        /* for `run_time_ns` */
    bool gauge;
    bool thread_timers; /* may be used in place of the CPUs' */

    /* Each of these needs a table of `struct sampler_ops`. */
    bool native;
    bool wall;
    bool slices; /* with `wall`: the timers sample CPU time, and time slices are sent */
    bool whole_host;
    bool allocations;
    bool queries;
};

struct sampler_listener {
    void *context;
    void (*record)(void *context, const struct record_header *record, size_t size);

    /* Any process on the host mapped code. A NULL `mapping` means that such events were lost. */
    void (*mapped)(void *context, pid_t pid, const struct mapping *mapping);

    /* Any process forked. A pid that our namespace lacks is zero. */
    void (*forked)(void *context, pid_t parent, pid_t child);
};

/* A program for which a back end keeps something. The pid is zero if it runs another by now. */
struct sampler_program {
    uint64_t serial;
    pid_t pid;
    bool has_ended;
};

typedef VEC(struct sampler_program) sampler_programs;

/* What makes the ticks. Timers that are not the kernel's have no `review` and no costs there. */
struct sampler_timer_ops {
    bool (*start)(struct sampler *, struct error *);
    void (*stop)(struct sampler *);

    /*
     * Call it about once a second, with the sampler's counters. It chooses the cheapest timers, and
     * says in `added_cpu` whether a CPU has come online and had none.
     */
    bool (*review)(struct sampler *, const struct sampler_counters *, bool *added_cpu,
                   struct error *);

    /* Halves the rate so many times, also that of waits and page faults. Samples say so. */
    void (*lower_rate)(struct sampler *, uint32_t halvings);

    /* Measures what one of `interrupts` costs beside the programs. */
    uint64_t (*interrupt_ns)(void);

    /* The CPU time of all its code in the kernel. Zero unless the kernel counts it. */
    uint64_t (*run_time_ns)(const struct sampler *);
};

/* Native stacks. */
struct sampler_native_ops {
    /* Where the tables of include/unwind.h are written. */
    struct pool_storage (*unwind_pool)(struct sampler *);

    /* Changes only that member of a program's target, if it has one. */
    void (*set_space)(struct sampler *, uint64_t serial, uint32_t space);
};

/* What the loader shares with the sampler in wall mode. It lasts as long as the sampler. */
struct sampler_task_tables {
    uint8_t *tasks;  /* these two are described in task_states.h */
    uint64_t *watch; /* NULL if the tasks are polled: they may then change while a byte does not */
    struct id_slot *methods;
    uint32_t method_slot_mask;
};

/* Finding Rubies on a whole host. The back end then also sends RECORD_MOVE. */
struct sampler_host_ops {
    /* While there is nothing to sample, the timers can rest. Mapping events still come. */
    void (*rest)(struct sampler *, bool resting);

    /* Whether the next exec on the host should end the wait, with a RECORD_ANY_EXEC. Or NULL. */
    void (*wake_on_exec)(struct sampler *, bool wanted);
};

/* A hardware breakpoint, on a word that is written or on an instruction. */
struct breakpoint_place {
    uint64_t address;
    bool is_instruction;
};

/* Allocations. The back end then also sends RECORD_GC at every tick. */
struct sampler_allocation_ops {
    /* Fails unless breakpoints work here. It measures how long a trap delays its thread. */
    bool (*probe)(struct sampler *, uint64_t *trap_ns, struct error *);

    /* Changes only that member of a program's target, if it has one. */
    void (*set_allocator)(struct sampler *, uint64_t serial, const struct allocator *);

    /*
     * A descriptor to close(), or -1 with errno. The breakpoint is off at first, and is inherited
     * by the threads and processes that the thread starts. Switching it switches theirs too.
     */
    int (*open_breakpoint)(struct sampler *, pid_t tid, struct breakpoint_place);
    void (*switch_breakpoint)(struct sampler *, int fd, bool on);
};

/* Queries. The rules must have the drivers' methods. */
struct sampler_query_ops {
    /* Has RECORD_QUERY sent for those that go to a socket, and wakes at each new library. */
    bool (*start)(struct sampler *, struct error *);
    void (*stop)(struct sampler *);

    /* These two are as for allocations, but the breakpoint is on, and sends RECORD_QUERY. */
    bool (*probe)(struct sampler *, struct error *);
    int (*open_breakpoint)(struct sampler *, pid_t tid, uint64_t instruction);

    struct query_counters (*counters)(const struct sampler *);
};

struct sampler_ops {
    const char *name;

    /* Begins to follow forks, execs and exits. Use sampler_open(). */
    bool (*open)(struct sampler *, const struct sampler_options *, struct error *);
    void (*destroy)(struct sampler *);

    /* Follows a process under a serial of the caller's. Fails with EEXIST if it does already. */
    bool (*follow)(struct sampler *, pid_t pid, uint64_t serial, struct error *);

    /* What a pid runs now, which may be ahead of the records. All zeroes if it is not followed. */
    struct followed (*followed)(const struct sampler *, pid_t pid);
    void (*list)(const struct sampler *, sampler_programs *programs);

    /* Say how to sample a program, or that it is to be examined again. */
    bool (*set_target)(struct sampler *, uint64_t serial, const struct target *, struct error *);
    void (*unset_target)(struct sampler *, uint64_t serial);

    /* Drops all that is kept for a program. */
    void (*forget)(struct sampler *, pid_t pid, uint64_t serial);

    /* Sleeps, with the signal mask `mask`, until a record is urgent, a signal comes or time is up.
     */
    void (*wait)(struct sampler *, uint64_t timeout_ns, const sigset_t *mask);

    /* Hands over the mapping and fork events, then the records. Use sampler_drain(). */
    void (*drain)(struct sampler *, const struct sampler_listener *);

    /* Returns when every sample of the earlier generation can be drained. Use sampler_resend(). */
    void (*set_generation)(struct sampler *, uint16_t generation);

    /* One of COUNTER_SETS, summed over all CPUs. Use sampler_counters(). */
    struct sampler_counters (*counters)(const struct sampler *, uint32_t set);

    /* Each is NULL in a back end that lacks the feature. */
    void (*poll)(struct sampler *); /* takes a tick now; in wall mode, it waits to be told to */
    const struct sampler_timer_ops *timers;
    const struct sampler_native_ops *native;
    struct sampler_task_tables (*task_tables)(struct sampler *);
    const struct sampler_host_ops *host;
    const struct sampler_allocation_ops *allocations;
    const struct sampler_query_ops *queries;
    bool has_faults;
};

/* The first member of a back end's own struct. All zeroes but for `ops` is a new one. */
struct sampler {
    const struct sampler_ops *ops;
    uint16_t generation;
    uint16_t reserved_breakpoints; /* of each thread's, those that allocations must leave alone */

    /* As they stood when the generation was last raised, and what the set now in use had then. */
    struct sampler_counters settled;
    struct sampler_counters carried;

    record_queue deferred; /* for the next drain */
};

/* Fails if the back end lacks a feature that is asked for. */
bool sampler_open(struct sampler *sampler, const struct sampler_options *options,
                  struct error *err);
void sampler_destroy(struct sampler *sampler);

void sampler_wait(struct sampler *sampler, uint64_t timeout_ns, const sigset_t *mask);
void sampler_drain(struct sampler *sampler, const struct sampler_listener *listener);

/*
 * Has every stack sent anew, and drains all records that use the earlier ids and none that use the
 * new. Afterwards the caller may forget the ids that it knows, and `settled` counts just the
 * samples that it has been given or never will be.
 */
void sampler_resend(struct sampler *sampler, const struct sampler_listener *listener);

/* As they stand, ahead of the records. */
struct sampler_counters sampler_counters(const struct sampler *sampler);

void sampler_counters_add(struct sampler_counters *sum, const struct sampler_counters *part);
