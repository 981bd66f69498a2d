/* The threads of one process that wall mode accounts for, kept in step with the VM's lists. */
#pragma once

#include "proc/tasks.h"
#include "process/table.h"
#include "ruby/threads.h"
#include "wall/holders.h"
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
    bool is_counted;  /* it has been seen to exist */
    bool is_queued;
    bool is_coroutine;
    bool was_stopped;  /* when it was first read */
    bool is_unchanged; /* its last sample holds until its task changes */
    bool needs_naming; /* it was unchanged, but that sample's ids have been forgotten */
    bool has_wait;
    bool is_unreadable; /* its stack, when the loader last tried */
    bool is_overdue;    /* its task has left the wait in `waits`, but no record has said so yet */
    struct named_sample wait; /* the last time that it was off the CPU, but for reported waits */
    struct thread_time time;

    uint64_t unsent_ns; /* when the tick began at which it was found in `wait`, if not reported */
    uint32_t waiter;    /* the tid of the task that last reported a wait of it */
    uint32_t holder_sighting; /* the one that tells of the holder that it waits for, or zero */
    struct wait_log waits;
    struct sightings sightings;
};

struct wall_gvl {
    uint64_t holder;
    struct ruby_gvl now;
    uint64_t listed; /* the `list_hash` for which its threads were listed */
};

struct thread_table {
    struct followed_process *process;
    struct ticks *ticks;
    uint64_t first_tick; /* its threads' accounts begin after this at the earliest */
    uint64_t counted;    /* how many threads it has had */

    VEC(struct wall_thread) threads;
    struct map index; /* by address: one more than the thread's */
    VEC(struct wall_gvl) gvls;
    uint64_t ractors;   /* the ruby_ractor_list_hash() for which those were listed */
    uint64_t listed_ns; /* when the threads last were */
    bool is_current;
    bool owns_list; /* see ruby_owns_thread_list() */
    bool has_coroutines;
    uint64_t cpu_ns;   /* of the process, which is read only if it has coroutines */
    uint64_t named_ns; /* when its threads' names were last checked */
    struct proc_tasks tasks;

    struct map waiters; /* by that tid: the thread's address */
    struct wait_output waits;
    bool has_events;      /* since the last inspection */
    bool noted_coroutine; /* these two in the present profile */
    bool noted_scheduler;
};

/* The process has been sampled since `time`. */
struct thread_table *thread_table_create(struct followed_process *process, struct ticks *ticks,
                                         uint64_t time);
void thread_table_destroy(struct thread_table *table);

/* Pointers to threads hold until one is added, or the table is updated. */
struct wall_thread *thread_table_find(const struct thread_table *table, uint64_t address);

/* Its account begins after the last inspection. NULL, with a note, if there are too many. */
struct wall_thread *thread_table_add(struct thread_table *table, uint64_t address);

void thread_table_count(struct thread_table *table, struct wall_thread *thread);

/* Which thread the records about a task's waits belong to. */
void thread_table_set_waiter(struct thread_table *table, struct wall_thread *thread, uint32_t tid);
struct wall_thread *thread_table_find_waiter(const struct thread_table *table, uint32_t tid);

/* Whether the sampler has reported that it blocked, and has yet to report that it runs again. */
static inline bool wall_thread_is_reported(const struct wall_thread *thread)
{
    return thread->waits.phase != PHASE_NONE && !thread->is_coroutine;
}

/* Call it as the thread's wait ends: by then its holder has most likely been seen. */
void thread_table_name_holder(const struct thread_table *table, struct wall_thread *thread);

/* Says in the profile what is missed of a thread that is M:N, or has a fiber scheduler. */
void thread_table_note_kind(struct thread_table *table, bool is_coroutine, bool has_scheduler);

/* Reads each GVL, adds the threads that have begun, and closes the accounts of those that ended. */
void thread_table_update(struct thread_table *table, const struct ruby *ruby);

/* Its last sample held up to the last inspection, and holds no longer. */
void thread_table_wake(struct thread_table *table, struct wall_thread *thread);

/* Brings each account up to the last inspection, as far as it is known, and into the profile. */
void thread_table_flush(struct thread_table *table);

/* Does that for the last time, for a process that ended at `time`. */
void thread_table_close(struct thread_table *table, uint64_t time);

/* Lets go of the profile's ids, and so ends the waits that are open. Flush it first. */
void thread_table_forget(struct thread_table *table);
