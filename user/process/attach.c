#include "process/attach.h"

#include <errno.h>

static struct followed_process *follow(struct process_table *table, pid_t pid, struct error *err)
{
    struct followed_process *known = map_get(&table->by_pid, (uint64_t)pid);
    return known ? known : process_table_follow(table, pid, err);
}

/* Forks that come after their parent is followed are the sampler's to find, so this soon finds no
 * more. */
static void add_descendants(struct process_table *table, pid_list *tree)
{
    struct map members = {0};
    map_put_number(&members, (uint64_t)tree->items[0], true);
    for (bool followed_more = true; followed_more;) {
        followed_more = false;
        pid_list all = {0};
        if (!proc_list(&all))
            process_table_warn(table, "descendants may be missing: cannot list processes: %s",
                               strerror(errno));
        vec_for_each (pid, &all) {
            if (map_get_number(&members, (uint64_t)*pid) || *pid == getpid() ||
                !map_get_number(&members, (uint64_t)proc_parent(*pid)))
                continue;
            struct error err;
            map_put_number(&members, (uint64_t)*pid, true);
            vec_push(tree, *pid);
            if (follow(table, *pid, &err))
                followed_more = true;
            else if (err.code != EEXIST)
                process_table_warn(table, "cannot follow process %d: %s", *pid, err.message);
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
static bool examine_tree(struct examiner *examiner, const pid_list *tree, struct error *err)
{
    struct process_table *table = examiner->table;
    bool found = false;
    VEC(struct error) refusals = {0};
    vec_for_each (pid, tree) {
        struct followed_process *process = map_get(&table->by_pid, (uint64_t)*pid);
        if (!process || process->ended_ns)
            continue;
        if (process->state == PROCESS_EXAMINING && !examine(examiner, process, err))
            vec_push(&refusals, *err);
        else
            found |= process->state == PROCESS_RUBY || process->examination.ruby_seen_ns;
    }
    if (found) {
        vec_for_each (refusal, &refusals)
            process_table_warn(table, "%s", refusal->message);
    } else if (refusals.count) {
        *err = refusals.items[0];
    } else {
        fail_not_ruby(err, tree->items[0], tree->count > 1);
    }
    vec_deinit(&refusals);
    return found;
}

bool attach_to_process(struct examiner *examiner, pid_t pid, bool descendants, struct error *err)
{
    struct process_table *table = examiner->table;
    struct followed_process *root = follow(table, pid, err);
    if (!root)
        return err->code == EEXIST;
    followed_set_root(root);

    /* Its own sampling need not wait for the search through /proc. */
    struct error refusal;
    bool refused = root->state == PROCESS_EXAMINING && !examine(examiner, root, &refusal);
    if (refused && root->examination.ruby_seen_ns) {
        *err = refusal;
        return false;
    }
    pid_list tree = {0};
    vec_push(&tree, pid);
    if (descendants)
        add_descendants(table, &tree);
    bool attached = examine_tree(examiner, &tree, err);
    if (!attached && refused)
        *err = refusal;
    vec_deinit(&tree);
    return attached;
}

bool attach_before_exec(struct process_table *table, pid_t pid, struct error *err)
{
    struct followed_process *child = follow(table, pid, err);
    if (child)
        followed_set_root(child);
    return child;
}
