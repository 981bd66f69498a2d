#include "wall/children.h"

#include <string.h>

#include "base/text.h"

#define MAX_CHILDREN 256

static bool lived_at(const struct known_child *known, uint64_t time)
{
    return !known->exit_ns || known->exit_ns >= time;
}

/* The one that ended first, or else the oldest. */
static void drop_one(child_list *children)
{
    struct known_child *dropped = children->items;
    vec_for_each (known, children)
        if (known->exit_ns && lived_at(dropped, known->exit_ns))
            dropped = known;
    size_t after = --children->count - (size_t)(dropped - children->items);
    memmove(dropped, dropped + 1, after * sizeof(*dropped));
}

/* A program may rename itself, so the name at its exit serves only if its exec was not seen. */
void children_take_record(child_list *children, const struct child_record *record)
{
    struct known_child taken = {record->child,
                                record->header.kind == RECORD_CHILD_EXIT ? record->time : 0};
    taken.child.name[PROGRAM_NAME_SIZE - 1] = '\0';
    vec_for_each (known, children) {
        if (known->exit_ns || known->child.kernel_pid != taken.child.kernel_pid)
            continue;
        if (taken.exit_ns)
            known->exit_ns = taken.exit_ns;
        else
            *known = taken;
        return;
    }
    if (children->count == MAX_CHILDREN)
        drop_one(children);
    vec_push(children, taken);
}

const struct known_child *children_by_pid(const child_list *children, uint64_t pid, uint64_t time)
{
    vec_for_each (known, children)
        if (known->child.pid == pid && lived_at(known, time))
            return known;
    return NULL;
}

const struct known_child *children_by_kernel_pid(const child_list *children, uint64_t kernel_pid,
                                                 uint64_t time)
{
    vec_for_each (known, children)
        if (known->child.kernel_pid == kernel_pid && lived_at(known, time))
            return known;
    return NULL;
}

static bool has_pipe(const struct child *child, uint64_t pipe)
{
    for (size_t i = 0; i < STANDARD_STREAMS; i++)
        if (child->pipes[i] == pipe)
            return true;
    return false;
}

const struct known_child *children_by_pipe(const child_list *children, uint64_t pipe, uint64_t time)
{
    const struct known_child *found = NULL;
    vec_for_each (known, children) {
        if (!has_pipe(&known->child, pipe) || !lived_at(known, time))
            continue;
        if (found && !text_equal(found->child.name, known->child.name))
            return NULL;
        found = known;
    }
    return found;
}
