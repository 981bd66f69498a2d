/*
 * The processes that are followed, through their forks, execs and exits. Other modules may read a
 * `struct followed_process`. They keep their own state for it by its serial, and hear through the
 * listener when to begin and end that.
 */
#pragma once

#include "base/nanoseconds.h"
#include "proc/maps.h"
#include "process/service_name.h"
#include "profile/profile.h"
#include "ruby/names.h"
#include "sampler/sampler.h"

/* A fork of a large process can take tenths of a second to give up its memory for an exec. */
#define MAX_SPAWN_NS NS_PER_S

enum process_state {
    PROCESS_EXAMINING, /* it may yet turn out to be Ruby */
    PROCESS_RUBY,
    PROCESS_OTHER,   /* not Ruby, unless it loads some later */
    PROCESS_REFUSED, /* Ruby that cannot be profiled, or a process that cannot be read */
};

/* A sample without a stack, taken before its process was known to be Ruby. */
struct early_sample {
    uint64_t time;
    uint32_t tid;
    uint32_t halvings;
};

/* What examine.c keeps until it knows what a process is. */
struct examination {
    bool maps_changed;
    uint64_t exec_after_ns;  /* when the program before began, so its executable was mapped later */
    uint64_t ruby_mapped_ns; /* since when it has had a file that is named like Ruby's */
    uint64_t ruby_seen_ns;   /* when its VM was found, still starting */
    uint64_t frameless_ns;   /* it ran no Ruby code before this */
    uint64_t failed_ns;      /* when it first failed the self-check */
    VEC(struct early_sample) samples;
    uint64_t dropped_samples;
};

enum memory_state {
    MEMORY_CLOSED,
    MEMORY_OPEN,
    MEMORY_GONE,
};

/* One program run by one pid. */
struct followed_process {
    struct process_table *table;
    uint64_t serial;
    uint64_t parent; /* the serial of the process that forked it, or zero */
    pid_t pid;
    pid_t root; /* the nearest of it and its ancestors that the user asked for, or zero */
    enum process_state state;
    char *refusal;        /* why it cannot be profiled, or not wholly */
    uint32_t references;  /* whoever raises this keeps it from being removed */
    bool is_root;         /* the user asked for this pid */
    bool was_running;     /* as Ruby when asked for: its recording begins with the attach */
    bool began_with_exec; /* which we saw */
    bool ended_with_exec;
    uint64_t start_time; /* by its records; or else when we first knew of it */
    uint64_t end_time;
    uint64_t known_ns; /* when we first knew of it */
    uint64_t ended_ns; /* and of its end; zero until then */
    struct examination examination;

    /* Once it is known to be Ruby. */
    char version[16];
    struct mapped_file vm_file;
    struct ruby_names names;

    /* Use followed_memory(). */
    struct proc_memory memory;
    enum memory_state memory_state;
    uint64_t memory_used; /* the table's `memory_uses`, at its last use */
    uint64_t memory_failed_ns;

    /* Use followed_profile_id(). */
    struct process description;
    struct service_clues service;
    uint32_t profile_id;
    uint32_t profile_generation;
    uint64_t described_ns;
    bool moved; /* to another cgroup, since then */
};

struct process_listener {
    void *context;

    /* It is Ruby, with its VM loaded at `vm_bias`. Returns the native space to sample it by. */
    uint32_t (*recognised)(void *context, struct followed_process *process, uint64_t vm_bias);

    /* It is sampled as Ruby, and no early sample covers what came after `time`. `parent` is NULL
     * unless it is a Ruby's fork. */
    void (*adopted)(void *context, struct followed_process *process,
                    const struct followed_process *parent, uint64_t time);

    /* Its last samples may still come. */
    void (*ended)(void *context, struct followed_process *process, uint64_t time);

    /* It is about to be freed. */
    void (*removed)(void *context, struct followed_process *process);

    /* Of a Ruby. One that is `frameless` came before its first line. */
    void (*early_sample)(void *context, struct followed_process *process,
                         const struct early_sample *sample, bool frameless);
    void (*early_samples_lost)(void *context, uint64_t count);

    /* What the user should know at once. */
    void (*tell)(void *context, const char *text);
};

/* Begin it with the first three members, and zeroes. It must not move. */
struct process_table {
    struct profile *profile;
    struct sampler *sampler; /* NULL for one whose processes are only read */
    struct process_listener listener;

    uint64_t now; /* for the owner to set: when this turn of the event loop began */
    struct map by_serial;
    struct map by_pid;        /* the latest program of each */
    VEC(uint64_t) unexamined; /* serials */
    bool wants_resend;        /* stacks were sent for a process that was not known */

    size_t live_processes;
    size_t live_roots;
    size_t live_rubies;
    size_t profiled_rubies; /* ever, forks aside */
    bool met_ruby;
    bool refused_ruby;

    size_t open_memories;
    size_t max_open_memories;
    uint64_t memory_uses;
};

/* The listener hears nothing of it. */
void process_table_deinit(struct process_table *table);

/* It begins in PROCESS_EXAMINING. */
struct followed_process *process_table_add(struct process_table *table, pid_t pid, uint64_t serial);

/* NULL with EEXIST in `err` if the sampler has it as a fork whose record is still on its way. */
struct followed_process *process_table_follow(struct process_table *table, pid_t pid,
                                              struct error *err);

/* The process that a record is about. If the record of its start was lost, it is added now. */
struct followed_process *process_table_find(struct process_table *table,
                                            const struct record_header *record);

/* NULL unless the pid runs a program that is followed. */
struct followed_process *process_table_live(const struct process_table *table, pid_t pid);

/* Takes a fork, an exec or an exit. */
void process_table_take_event(struct process_table *table, const struct process_record *event);

/* After such records were lost: asks the sampler which processes have begun and ended. */
void process_table_reconcile(struct process_table *table);

/* Frees the processes that ended a while ago, and bounds the memory of the others' names. */
void process_table_sweep(struct process_table *table);

/* Each speaks to the user at once. A warning also stays in the profile, as a note. */
__attribute__((format(printf, 2, 3))) void process_table_tell(const struct process_table *table,
                                                              const char *format, ...);
__attribute__((format(printf, 2, 3))) void process_table_warn(const struct process_table *table,
                                                              const char *format, ...);

void followed_set_state(struct followed_process *process, enum process_state state);
void followed_set_root(struct followed_process *process);

/* Stops following a process that runs on. */
void followed_abandon(struct followed_process *process);

/* Whether the pid still runs this program, even if no record has said otherwise yet. */
bool followed_is_current(const struct followed_process *process);

/* Whether it was a fork that at once ran another program, as for Kernel#system. */
bool followed_only_spawned(const struct followed_process *process);

/* With MEMORY_CLOSED, its next use opens it again. */
void followed_close_memory(struct followed_process *process, enum memory_state state);
