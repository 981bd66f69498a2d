/* Every thread of a process at about one moment. It reads the process, and needs no BPF. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "profile/profile.h"

/* Its ids are those of the snapshot's profile. */
struct snapshot_thread {
    uint32_t name;   /* string */
    uint32_t tid;    /* zero if it has no native thread */
    uint32_t ractor; /* counted from one, which is the main Ractor */
    enum thread_state state;
    bool holds_gvl;
    bool waits_for_mutex;
    const struct snapshot_thread *mutex_holder; /* or NULL */
    id_list frames;                             /* from the root on */
};

struct snapshot {
    struct profile profile; /* has no samples, but the frames and any notes */
    char version[16];
    VEC(struct snapshot_thread) threads;
};

/* `btf_path` may be NULL. Whatever it returns, call snapshot_deinit(). */
bool snapshot_take(struct snapshot *snapshot, pid_t pid, const char *btf_path, struct error *err);
void snapshot_deinit(struct snapshot *snapshot);

/* Whether it is one of a ring of threads, each waiting for a Mutex that the next one holds. */
bool snapshot_is_deadlocked(const struct snapshot *snapshot, const struct snapshot_thread *thread);
