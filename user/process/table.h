/* The processes that the recorder follows, through their forks, execs and exits. */
#pragma once

#include "proc/maps.h"
#include "profile/profile.h"
#include "records.h"
#include "ruby/names.h"

struct code_map;
struct recorder;
struct thread_table;
struct usage_meter;

enum process_state {
    PROCESS_EXAMINING, /* it may yet turn out to be Ruby */
    PROCESS_RUBY,
    PROCESS_OTHER,   /* not Ruby, unless it loads some later */
    PROCESS_REFUSED, /* Ruby that cannot be profiled, or a process that cannot be read */
};

/* A sample without a stack, of a process that is being examined. */
struct held_sample {
    uint64_t time;
    uint32_t tid;
};

/* What native.c keeps for each process. */
struct native_process {
    struct code_map *map;
    uint64_t read_ns; /* when its mappings were last read from /proc */
    uint64_t vm_bias;
    bool is_outdated; /* BPF is to be told of them anew */
};

/* One program run by one pid. */
struct followed_process {
    pid_t pid;
    uint64_t serial;
    uint64_t parent; /* the serial of the process that forked it, or zero */
    enum process_state state;
    bool is_root;         /* the user asked for this pid */
    bool began_with_exec; /* which we saw */
    uint64_t born_ns;     /* when we first knew of it */
    uint64_t ended_ns;

    /* While it is examined. */
    bool maps_changed;
    uint64_t ruby_seen_ns; /* when its VM was found, still starting */
    uint64_t frameless_ns; /* it ran no Ruby code before this */
    uint64_t doubted_ns;   /* when it first failed the self-check */
    VEC(struct held_sample) held;

    /* Once it is known to be Ruby. */
    bool was_running; /* already, when asked for: its recording begins with the attach */
    char version[16];
    struct mapped_file vm_file;
    struct ruby_names names;
    struct proc_memory memory; /* use followed_memory() */
    uint32_t process;          /* in the profile; use followed_profile_id() */
    uint32_t generation;       /* of the profile, when it got that id */
    struct process description;
    uint64_t titled_ns;
    bool moved; /* to another cgroup, since then */
    struct native_process native;
    struct thread_table *table; /* in wall mode */
    struct usage_meter *meter;
};

struct process_table {
    struct map by_serial;
    struct map by_pid; /* the latest program of each */
    size_t live_roots;
    size_t live_rubies;
};

/* It begins in PROCESS_EXAMINING. */
struct followed_process *followed_create(struct recorder *recorder, pid_t pid, uint64_t serial);
void process_table_deinit(struct process_table *table);

/* NULL with EEXIST in `err` if BPF has taken it up as a fork whose record is still on its way. */
struct followed_process *followed_follow(struct recorder *recorder, pid_t pid, struct error *err);

/* Stops following a process that runs on. */
void followed_abandon(struct recorder *recorder, struct followed_process *followed);

/* The process that a record is about. If the news of its birth was lost, it is created now. */
struct followed_process *followed_for(struct recorder *recorder,
                                      const struct record_header *record);

void followed_set_state(struct recorder *recorder, struct followed_process *followed,
                        enum process_state state);
void followed_set_root(struct recorder *recorder, struct followed_process *followed);

/* Takes a fork, an exec or an exit. */
void followed_take_event(struct recorder *recorder, const struct process_record *event);

/* Frees the processes that ended a while ago. With `events_lost`, it also asks BPF which have. */
void followed_sweep(struct recorder *recorder, bool events_lost);

/* Opens the process's memory on first use. Reads fail if the program has gone. */
const struct memory *followed_memory(struct recorder *recorder, struct followed_process *followed);

/* Its id in the profile, where it is entered on first use. Now and then its title is read anew. */
uint32_t followed_profile_id(struct recorder *recorder, struct followed_process *followed);

/* Enters in a new profile the processes that it may meet. */
void followed_carry_over(struct recorder *recorder);
