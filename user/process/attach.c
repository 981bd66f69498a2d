/* Begins to follow processes that exist already. Later ones come through tracked.c. */
#include <errno.h>

#include "recorder/state.h"

static struct followed_process *follow(struct recorder *recorder, pid_t pid, struct error *err)
{
    struct followed_process *known = map_get(&recorder->processes.by_pid, (uint64_t)pid);
    return known ? known : followed_follow(recorder, pid, err);
}

/* Forks that come after their parent is followed are BPF's to find, so this soon finds no more. */
static void add_descendants(struct recorder *recorder, pid_list *tree)
{
    struct map members = {0};
    map_put_number(&members, (uint64_t)tree->items[0], true);
    for (bool followed_more = true; followed_more;) {
        followed_more = false;
        pid_list all = {0};
        proc_list(&all);
        vec_for_each (pid, &all) {
            if (map_get_number(&members, (uint64_t)*pid) || *pid == getpid() ||
                !map_get_number(&members, (uint64_t)proc_parent(*pid)))
                continue;
            struct error err;
            map_put_number(&members, (uint64_t)*pid, true);
            vec_push(tree, *pid);
            if (follow(recorder, *pid, &err))
                followed_more = true;
            else if (err.code != EEXIST)
                recorder_warn(recorder, "cannot follow process %d: %s", *pid, err.message);
        }
        vec_deinit(&all);
    }
    map_deinit(&members);
}

static bool fail_not_ruby(struct error *err, pid_t pid, bool has_descendants)
{
    AUTO_FREE char *executable = proc_executable(pid);
    if (!executable && !proc_is_alive(pid))
        return fail(err, "process %d has exited", pid);
    return fail(err, "process %d (%s) is not Ruby%s. Give the pid of a CRuby process", pid,
                executable ? executable : "a kernel thread",
                has_descendants ? ", nor is any of its descendants" : "");
}

/* A refusal is the error if it leaves nothing to profile, and otherwise a warning. */
static bool examine_tree(struct recorder *recorder, const pid_list *tree, struct error *err)
{
    bool found = false;
    VEC(struct error) refusals = {0};
    vec_for_each (pid, tree) {
        struct followed_process *followed = map_get(&recorder->processes.by_pid, (uint64_t)*pid);
        if (!followed || followed->ended_ns)
            continue;
        if (followed->state == PROCESS_EXAMINING && !examine(recorder, followed, err))
            vec_push(&refusals, *err);
        else
            found |= followed->state == PROCESS_RUBY || followed->ruby_seen_ns;
    }
    if (found) {
        vec_for_each (refusal, &refusals)
            recorder_warn(recorder, "%s", refusal->message);
    } else if (refusals.count) {
        *err = refusals.items[0];
    } else {
        fail_not_ruby(err, tree->items[0], tree->count > 1);
    }
    vec_deinit(&refusals);
    return found;
}

bool recorder_attach(struct recorder *recorder, pid_t pid, struct error *err)
{
    recorder_step(recorder, 0, NULL);
    native_prepare(recorder, pid);
    struct followed_process *root = follow(recorder, pid, err);
    if (!root)
        return err->code == EEXIST;
    followed_set_root(recorder, root);

    /* Its own sampling need not wait for the search through /proc. */
    struct error refusal;
    bool refused = root->state == PROCESS_EXAMINING && !examine(recorder, root, &refusal);
    if (refused && root->ruby_seen_ns) {
        *err = refusal;
        return false;
    }
    pid_list tree = {0};
    vec_push(&tree, pid);
    if (recorder->options.follow_children)
        add_descendants(recorder, &tree);
    bool attached = examine_tree(recorder, &tree, err);
    if (!attached && refused)
        *err = refusal;
    vec_deinit(&tree);
    return attached;
}

bool recorder_await_exec(struct recorder *recorder, pid_t pid, struct error *err)
{
    struct followed_process *child = follow(recorder, pid, err);
    if (child)
        followed_set_root(recorder, child);
    return child;
}
