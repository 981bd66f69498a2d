#include "proc/tasks.h"

#include <errno.h>

#include "base/text.h"
#include "proc/task_files.h"
#include "task_states.h"

#define MAX_FILE 65536

static char *read_task_file(pid_t pid, pid_t tid, const char *name)
{
    AUTO_FREE char *path = xasprintf("task/%d/%s", tid, name);
    return proc_read(pid, path, MAX_FILE, NULL);
}

char proc_task_state(pid_t pid, pid_t tid)
{
    struct task_files files = task_files_of(pid, tid);
    files.is_read_once = true;
    char state = task_read_state(&files);
    return !state && is_resource_error(errno) ? '?' : state;
}

bool proc_task_is_stopped(pid_t pid, pid_t tid)
{
    char state = proc_task_state(pid, tid);
    AUTO_FREE char *function =
        state == 'S' || state == 'D' ? read_task_file(pid, tid, "wchan") : NULL;
    return state == 'T' || state == 't' || text_equal(function, "do_freezer_trap") ||
           text_equal(function, "__refrigerator");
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
    *tasks = (struct proc_tasks){.pid = pid};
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
static bool rescan(struct proc_tasks *tasks)
{
    struct proc_tasks fresh = {.pid = tasks->pid, .depth = tasks->depth};
    pid_list tids = {0};
    if (!proc_list_tasks(tasks->pid, &tids)) {
        vec_deinit(&tids);
        return false;
    }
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
    return true;
}

/* A kernel without PID namespaces has no NSpid. */
static bool read_depth(struct proc_tasks *tasks)
{
    uint32_t inner;
    errno = 0;
    size_t depth = read_innermost(tasks->pid, tasks->pid, &inner);
    if (depth || !is_resource_error(errno))
        tasks->depth = depth ?: 1;
    return tasks->depth;
}

pid_t proc_tasks_find(struct proc_tasks *tasks, uint32_t inner_tid)
{
    if (!inner_tid || inner_tid >= TASK_SLOTS)
        return 0;
    if (!tasks->depth && !read_depth(tasks))
        return 0;
    if (tasks->depth == 1)
        return exists(tasks->pid, (pid_t)inner_tid) ? (pid_t)inner_tid : 0;
    pid_t tid = (pid_t)map_get_number(&tasks->outer, inner_tid);
    if (exists(tasks->pid, tid))
        return tid;
    return rescan(tasks) ? (pid_t)map_get_number(&tasks->outer, inner_tid) : 0;
}
