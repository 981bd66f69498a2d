/* The threads of one process that wall mode accounts for, kept in step with the VM's lists. */
#pragma once

#include "proc/tasks.h"
#include "ruby/threads.h"
#include "wall/thread_time.h"

struct wall_thread {
    uint64_t address;
    uint64_t name;
    uint64_t native;  /* for which `tid` was found */
    uint64_t ahead;   /* in the GVL's queue, when it was last read */
    uint64_t read_at; /* the tick of that */
    uint32_t tid;     /* zero if it has no native thread */
    uint32_t gvl;     /* an index in the table's */
    bool is_listed;   /* or else only a timer has met it so far */
    bool is_still;    /* its last named holds until its task stirs */
    bool is_queued;
    bool is_coroutine;
    bool is_counted;
    bool has_wait;
    struct named_sample wait; /* the last time that it was off the CPU */
    struct thread_time account;
};

struct wall_gvl {
    uint64_t holder;
    struct ruby_gvl now;
    uint64_t listed; /* the `list_hash` for which its threads were listed */
};

struct thread_table {
    VEC(struct wall_thread) threads;
    struct map index; /* by address: one more than the thread's */
    VEC(struct wall_gvl) gvls;
    uint64_t ractors;   /* the ruby_ractor_list_hash() for which those were listed */
    uint64_t listed_ns; /* when the threads last were */
    bool is_current;
    bool has_coroutines;
    uint64_t cpu_ns;   /* of the process, which is read only if it has coroutines */
    uint64_t named_ns; /* when its threads' names were last checked */
    struct proc_tasks tasks;
};

struct thread_table *thread_table_create(pid_t pid);
void thread_table_destroy(struct thread_table *table);

/* Pointers to threads hold until one is added, or the table is updated. */
struct wall_thread *thread_table_find(const struct thread_table *table, uint64_t address);

/* Its account begins after the last tick. */
struct wall_thread *thread_table_add(struct recorder *recorder, struct thread_table *table,
                                     uint64_t address);

/* Reads each GVL, adds the threads that have begun, and closes the ledgers of those that ended. */
void thread_table_update(struct recorder *recorder, struct thread_table *table,
                         const struct ruby *ruby);

/* Brings a thread's account up to the last tick, as far as it is known, and into the profile. */
void thread_table_flush_thread(struct recorder *recorder, struct wall_thread *thread);
