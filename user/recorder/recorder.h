/*
 * The event loop. It hands what the sampler sends to the modules that follow processes, keep their
 * mappings, name samples and account for waiting threads, and so fills a profile.
 */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/error.h"
#include "context/rules.h"
#include "memory/detail.h"
#include "profile/profile.h"

struct accounts;
struct process_table;
struct recorder;
struct sampler;
struct usage;

struct recorder_options {
    enum profile_mode mode;   /* MODE_UNKNOWN is MODE_CPU */
    uint32_t rate;            /* of the mode's own samples */
    bool with_allocations;    /* beside time */
    uint32_t allocation_rate; /* of those, or of alloc mode */
    bool with_queries;        /* beside time; ignored with `polls` */
    double max_overhead;      /* in percent; zero for no ceiling */
    bool follow_children;
    bool attaches;   /* recorder_attach() will be called */
    bool whole_host; /* recorder_watch_host() will be called */
    bool native;
    bool gauge;           /* measure the CPU's speed at each sample, for FACT_GAUGE */
    const char *btf_path; /* or NULL */
    struct label_options labels;

    bool polls;              /* with the poll sampler, in place of BPF */
    struct sampler *sampler; /* a new one, which the recorder takes over; or NULL for those */
    struct usage *usage;     /* or NULL; all zeroes until recorder_finish() has filled it */

    /*
     * Or NULL. With it, cpu mode counts waits too, unless it polls; and `with_allocations` does
     * without hardware breakpoints if there are none.
     */
    struct accounts *accounts;

    /* Hears what the user should know at once: which Ruby was found, and what went wrong. */
    void (*tell)(void *context, const char *text);
    void *context;
};

/* Sampling starts at once, of no process yet. `profile` is fresh, and outlives the recorder. */
struct recorder *recorder_create(const struct recorder_options *options, struct profile *profile,
                                 struct error *err);
void recorder_destroy(struct recorder *recorder);

/* Follows a running process and its descendants. Fails unless a Ruby among them can be profiled. */
bool recorder_attach(struct recorder *recorder, pid_t pid, struct error *err);

/* Follows every Ruby, now and later: on the host, or in `cgroup` and below if that is not NULL. */
bool recorder_watch_host(struct recorder *recorder, const char *cgroup, struct error *err);

/* Follows a child of ours from its next exec on. */
bool recorder_await_exec(struct recorder *recorder, pid_t pid, struct error *err);

/*
 * Sleeps for at most `timeout_ns`, with the signal mask `mask`, then adds what has come to the
 * profile. Call it in a loop: it returns early whenever there is something urgent.
 */
void recorder_step(struct recorder *recorder, uint64_t timeout_ns, const sigset_t *mask);

/* Only if it records allocations. False if they have no stacks. */
bool recorder_set_allocation_detail(struct recorder *recorder, enum allocation_detail detail);

/* Brings the profile's counters and duration up to date. */
void recorder_update_totals(struct recorder *recorder);

/*
 * Makes the recorder let go of every id in the profile's tables; the caller can then flush the
 * profile and restart them. It goes on recording until no sample waits for its symbols.
 */
void recorder_release_tables(struct recorder *recorder);

/* Completes the profile, moves it to `finished` for the caller to free, and begins another. */
void recorder_next_profile(struct recorder *recorder, struct profile *finished);

/* Stops sampling, and completes the profile. */
void recorder_finish(struct recorder *recorder);

struct recorder_status {
    size_t rubies;    /* being profiled now */
    size_t processes; /* followed and running, Ruby or not */
    bool has_ended;   /* every process that was asked for has, and every Ruby below them */
    bool met_ruby;
    bool profiled_ruby;
    bool refused_ruby;
};

struct recorder_status recorder_status(const struct recorder *recorder);

/* Totals up to the last second, as the ceiling on cost reads them. Without one they are zero. */
struct recorder_cost {
    uint64_t sampled_ns; /* the CPU time of the processes that are followed */
    uint64_t kernel_ns;  /* of the programs that take samples, and their interrupts */
    uint32_t halvings;   /* of the rate, now */
};

struct recorder_cost recorder_cost(const struct recorder *recorder);

/* For the caller to read from, between steps. */
const struct process_table *recorder_processes(const struct recorder *recorder);
