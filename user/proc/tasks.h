/* The threads of a process, as /proc shows them. */
#pragma once

#include "base/map.h"
#include "proc/proc.h"

/* 'R', 'S', 'D' and so on, as in ps(1); zero if it is gone, and '?' if rbpf cannot look. */
char proc_task_state(pid_t pid, pid_t tid);

/* By a signal or a debugger; or by the cgroup freezer, if the kernel says where it sleeps. */
bool proc_task_is_stopped(pid_t pid, pid_t tid);

/* Translates tids from the PID namespace of a process to ours. */
struct proc_tasks {
    pid_t pid;
    size_t depth;     /* the PID namespaces from ours to its own; zero until that is read */
    struct map outer; /* by the inner tid */
    struct map inner; /* and back */
};

void proc_tasks_init(struct proc_tasks *tasks, pid_t pid);
void proc_tasks_deinit(struct proc_tasks *tasks);

/* Zero if the process has no such thread, or with a rise in proc_resource_failures(). */
pid_t proc_tasks_find(struct proc_tasks *tasks, uint32_t inner_tid);
