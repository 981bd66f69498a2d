/* Lists a VM's threads, and reads what the VM knows of each. Nothing is stopped meanwhile. */
#pragma once

#include "base/vec.h"
#include "proc/tasks.h"
#include "ruby/ruby.h"

/* Of one process. Any others are left out. */
#define RUBY_MAX_THREADS 65536

/* The VM's lists are rings, which include their head. A node points at the next, then here: */
#define LIST_PREVIOUS 8

/* Whether all that follows can be used: see ruby_check_features(). */
static inline bool ruby_knows_states(const struct ruby_vm *vm)
{
    return vm->walker.gvl_owner;
}

/* What has the GVL that a thread needs: its Ractor, or up to 2.7 the VM. */
uint64_t ruby_gvl_holder_of(const struct ruby *ruby, uint64_t thread);

typedef VEC(uint64_t) address_list;

/*
 * Each replaces the contents of a list. False if it changed while it was read, or is gone. The main
 * Ractor comes first, and its main thread.
 */
bool ruby_list_gvl_holders(const struct ruby *ruby, address_list *holders);
bool ruby_list_threads(const struct ruby *ruby, uint64_t holder, address_list *threads);

/*
 * A fork has its parent's list until the VM has reset that, which it does before it starts a second
 * task. Ask this before reading the list. While it is false, a thread without a task is the
 * parent's.
 */
bool ruby_owns_thread_list(pid_t pid);

struct ruby_gvl {
    uint64_t owner;       /* a thread, or zero */
    uint64_t last_waiter; /* the same */
    uint64_t list_hash;   /* changes when a thread of this holder begins or ends */
};

bool ruby_read_gvl(const struct ruby *ruby, uint64_t holder, struct ruby_gvl *gvl);

/* How many threads are queued for a GVL, in all Ractors. A queue that changes may count short. */
size_t ruby_count_gvl_waiters(const struct ruby *ruby);

/* The same as a `list_hash`, of Ractors. */
uint64_t ruby_ractor_list_hash(const struct ruby *ruby);

struct ruby_thread {
    uint64_t address;
    uint64_t holder; /* of its GVL */
    uint64_t ec;
    uint64_t name;      /* a String or nil */
    uint64_t proc;      /* the block that it was given */
    uint64_t native;    /* changes with the native thread that runs it; zero if there is none */
    uint64_t mutex;     /* the one that it waits for */
    uint64_t ahead;     /* the thread before it in the GVL's queue, or zero */
    bool is_queued;     /* for the GVL */
    bool is_stopped;    /* it has given up the GVL, to wait or to work without it */
    bool is_untimed;    /* it waits for another thread, for however long */
    bool is_blocking;   /* in a system call or C function that runs without the GVL */
    bool awaits_io;     /* an M:N thread does, with no system call of its own */
    bool is_coroutine;  /* an M:N thread, which moves between native ones */
    bool has_scheduler; /* a fiber scheduler, under which fibers wait without their thread */
};

/* False if it has ended. */
bool ruby_read_thread(const struct ruby *ruby, uint64_t address, struct ruby_thread *thread);

/* Reads several with proc_read_ranges(), and so at most MAX_RANGES. One that ended has no `ec`. */
void ruby_read_threads(const struct ruby *ruby, pid_t tid, const uint64_t *addresses, size_t count,
                       struct ruby_thread *threads);

/* The id of its native thread, or zero if that is not among the process's `tasks`. */
pid_t ruby_thread_tid(const struct ruby *ruby, const struct ruby_thread *thread,
                      struct proc_tasks *tasks);

/* False if Ruby is embedded, and was started on a later thread of the process. */
bool ruby_main_thread_is_first(const struct ruby *ruby, pid_t pid);

/* The C struct of a Proc, a Mutex or the like; or zero. */
uint64_t ruby_data_of(const struct ruby *ruby, uint64_t object);

/* "worker.rb:12", where the block of a thread or fiber begins; to free(), or NULL. */
char *ruby_thread_birthplace(const struct ruby *ruby, uint64_t proc);

/* The address of the fiber that a thread runs now. */
uint64_t ruby_thread_fiber(const struct ruby *ruby, const struct ruby_thread *thread);

/* The address of the thread or the fiber that holds a Mutex, depending on the release; or zero. */
uint64_t ruby_mutex_holder(const struct ruby *ruby, uint64_t mutex);
