#include "proc/task_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "base/nanoseconds.h"
#include "proc/proc.h"

#define MAX_KEPT 1024
#define MAX_TEXT 1024

#define PF_FORKNOEXEC 0x40

/* As proc(5) numbers them. */
enum stat_field {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_SIZE = 23,
    STAT_CODE = 26,
    STAT_STACK = 28,
    STAT_EXIT_SIGNAL = 38,
};

enum task_file {
    FILE_STAT,
    FILE_SCHEDSTAT,
};

static size_t kept;

/* Half of the descriptors are for processes' memory, and libraries and outputs need some too. */
static bool may_keep_another(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    return kept < MAX_KEPT && kept < files.rlim_cur / 8;
}

void task_files_close(struct task_files *files)
{
    for (size_t i = 0; i < ARRAY_SIZE(files->fds); i++) {
        kept -= files->fds[i] >= 0;
        cleanup_close(&files->fds[i]);
    }
}

static bool read_text(struct task_files *files, enum task_file which, char *text)
{
    AUTO_CLOSE int opened = -1;
    if (files->fds[which] < 0) {
        char name[64];
        snprintf(name, sizeof(name), "task/%d/%s", files->tid,
                 which == FILE_STAT ? "stat" : "schedstat");
        opened = proc_open(files->pid, name, O_RDONLY);
        if (opened < 0)
            return false;
        if (!files->is_read_once && may_keep_another()) {
            files->fds[which] = opened;
            opened = -1;
            kept++;
        }
    }
    ssize_t size = pread(opened < 0 ? files->fds[which] : opened, text, MAX_TEXT - 1, 0);
    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

/* A task's name may hold anything, so the fields are counted from its last ')'. */
static char *read_from_state(struct task_files *files, char *text)
{
    char *name_end = read_text(files, FILE_STAT, text) ? strrchr(text, ')') : NULL;
    return name_end && strnlen(name_end, 3) == 3 ? name_end + 2 : NULL;
}

char task_read_state(struct task_files *files)
{
    char text[MAX_TEXT];
    const char *state = read_from_state(files, text);
    return state ? *state : '\0';
}

static bool read_stat(struct task_files *files, struct task_stat *stat)
{
    char text[MAX_TEXT], *rest = read_from_state(files, text);
    if (!rest)
        return false;
    char state = *rest++;
    uint64_t fields[STAT_EXIT_SIGNAL + 1];
    for (size_t i = STAT_STATE + 1; i < ARRAY_SIZE(fields); i++)
        fields[i] = strtoull(rest, &rest, 10);
    *stat = (struct task_stat){
        .state = state,
        .parent = (pid_t)fields[STAT_PARENT],
        .is_leader = fields[STAT_EXIT_SIGNAL] != (uint64_t)-1,
        .is_fork = fields[STAT_FLAGS] & PF_FORKNOEXEC,
        .threads = fields[STAT_THREADS],
        .cpu_ns = (fields[STAT_USER_TIME] + fields[STAT_SYSTEM_TIME]) *
                  (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)),
        .start_time = fields[STAT_START_TIME],
        .mapped_bytes = fields[STAT_SIZE],
        .code = fields[STAT_CODE],
        .stack = fields[STAT_STACK],
    };
    return true;
}

/* Without CONFIG_SCHED_INFO there is no schedstat, and with that turned off it has zeroes. */
bool task_read_clock(struct task_files *files, struct task_clock *clock)
{
    char text[MAX_TEXT], *rest = text;
    if (read_text(files, FILE_SCHEDSTAT, text)) {
        clock->run_ns = strtoull(rest, &rest, 10);
        clock->wait_ns = strtoull(rest, &rest, 10);
        clock->turns = strtoull(rest, &rest, 10);
        if (clock->turns)
            return true;
    } else if (errno != ENOENT) {
        return false;
    }
    struct task_stat stat;
    if (!read_stat(files, &stat))
        return false;
    *clock = (struct task_clock){.run_ns = stat.cpu_ns};
    return true;
}

bool proc_read_stat(pid_t tid, struct task_stat *stat)
{
    struct task_files files = task_files_of(tid, tid);
    files.is_read_once = true;
    return read_stat(&files, stat);
}
