#include "proc/tasks.h"

#include "base/system.h"
#include "task_states.h"

#define MAX_FILE 65536

void proc_list_tasks(pid_t pid, pid_list *tids)
{
    AUTO_FREE char *path = xasprintf("%s/%d/task", current_system->proc, pid);
    proc_list_numbers(path, tids);
}

static char *read_task_file(pid_t pid, pid_t tid, const char *name)
{
    AUTO_FREE char *path = xasprintf("task/%d/%s", tid, name);
    return proc_read(pid, path, MAX_FILE, NULL);
}

char proc_task_state(pid_t pid, pid_t tid)
{
    AUTO_FREE char *stat = read_task_file(pid, tid, "stat");
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    return name_end && name_end[1] ? name_end[2] : '\0';
}

/* NSpid lists a task's ids from our namespace inwards. Returns how many there are. */
static size_t read_innermost(pid_t pid, pid_t tid, uint32_t *inner)
{
    static const char label[] = "\nNSpid:";
    AUTO_FREE char *status = read_task_file(pid, tid, "status");
    char *rest = status ? strstr(status, label) : NULL;
    size_t count = 0;
    for (rest = rest ? rest + strlen(label) : NULL; rest && *rest == '\t'; count++)
        *inner = (uint32_t)strtoul(rest, &rest, 10);
    return count;
}

void proc_tasks_init(struct proc_tasks *tasks, pid_t pid)
{
    uint32_t inner;
    *tasks = (struct proc_tasks){.pid = pid, .is_nested = read_innermost(pid, pid, &inner) > 1};
}

void proc_tasks_deinit(struct proc_tasks *tasks)
{
    map_deinit(&tasks->outer);
    map_deinit(&tasks->inner);
}

static bool exists(pid_t pid, pid_t tid)
{
    char name[32];
    snprintf(name, sizeof(name), "task/%d", tid);
    return tid && proc_exists(pid, name);
}

/* Reads only the tasks that are new, and forgets those that have ended. */
static void rescan(struct proc_tasks *tasks)
{
    struct proc_tasks fresh = {.pid = tasks->pid, .is_nested = true};
    pid_list tids = {0};
    proc_list_tasks(tasks->pid, &tids);
    vec_for_each (tid, &tids) {
        uint32_t inner = (uint32_t)map_get_number(&tasks->inner, (uint64_t)*tid);
        if (inner || (read_innermost(tasks->pid, *tid, &inner) && inner)) {
            map_put_number(&fresh.inner, (uint64_t)*tid, inner);
            map_put_number(&fresh.outer, inner, (uint64_t)*tid);
        }
    }
    vec_deinit(&tids);
    proc_tasks_deinit(tasks);
    *tasks = fresh;
}

pid_t proc_tasks_find(struct proc_tasks *tasks, uint32_t inner_tid)
{
    if (!inner_tid || inner_tid >= TASK_SLOTS)
        return 0;
    pid_t tid = (pid_t)(tasks->is_nested ? map_get_number(&tasks->outer, inner_tid) : inner_tid);
    if (exists(tasks->pid, tid))
        return tid;
    if (tasks->is_nested)
        rescan(tasks);
    return (pid_t)map_get_number(&tasks->outer, inner_tid);
}
