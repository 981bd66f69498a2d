#include "proc/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/system.h"
#include "proc/capabilities.h"

#define MAX_TITLE 1024
#define MAX_SMALL_FILE 65536

static _Atomic uint64_t resource_failures;

struct proc_path {
    char text[256];
};

static struct proc_path path_of(pid_t pid, const char *name)
{
    struct proc_path path;
    snprintf(path.text, sizeof(path.text), "%s/%d/%s", current_system->proc, pid, name);
    return path;
}

bool proc_own_namespace(uint32_t *inode, struct error *err)
{
    char self[32] = {0};
    struct stat status;
    if (readlink("/proc/self", self, sizeof(self) - 1) < 0 || strtol(self, NULL, 10) != getpid())
        return fail(err, "/proc is not that of rbpf's PID namespace. Mount one, as "
                         "`unshare --mount-proc` does");
    if (stat("/proc/self/ns/pid", &status) != 0)
        return fail_errno(err, "cannot tell rbpf's PID namespace");
    *inode = (uint32_t)status.st_ino;
    return true;
}

bool is_resource_error(int code)
{
    return code == EMFILE || code == ENFILE || code == ENOMEM;
}

uint64_t proc_resource_failures(void)
{
    return resource_failures;
}

int proc_count_failure(int fd)
{
    if (fd < 0 && is_resource_error(errno))
        resource_failures++;
    return fd;
}

int proc_open(pid_t pid, const char *name, int flags)
{
    return proc_count_failure(open(path_of(pid, name).text, flags | O_CLOEXEC));
}

char *proc_read(pid_t pid, const char *name, size_t limit, size_t *size)
{
    AUTO_CLOSE int fd = proc_open(pid, name, O_RDONLY);
    if (fd < 0)
        return NULL;
    VEC(char) text = {0};
    ssize_t got;
    do {
        vec_reserve(&text, text.count + 4096);
        size_t room = text.capacity - 1 - text.count;
        got = read(fd, text.items + text.count,
                   room < limit - text.count ? room : limit - text.count);
        text.count += got > 0 ? (size_t)got : 0;
    } while (got > 0);
    if (got < 0) {
        vec_deinit(&text);
        return NULL;
    }
    text.items[text.count] = '\0';
    if (size)
        *size = text.count;
    return text.items;
}

long proc_status_number(pid_t pid, const char *field)
{
    AUTO_FREE char *status = proc_read(pid, "status", MAX_SMALL_FILE, NULL);
    AUTO_FREE char *label = xasprintf("\n%s:", field);
    const char *line = status ? strstr(status, label) : NULL;
    return line ? strtol(line + strlen(label), NULL, 10) : -1;
}

/* A process's name may hold anything, so the fields of `stat` are counted from its last ')'. */
static bool read_state(pid_t pid, char *state, pid_t *parent)
{
    AUTO_FREE char *stat = proc_read(pid, "stat", MAX_SMALL_FILE, NULL);
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    if (!name_end || strlen(name_end) < 4)
        return false;
    *state = name_end[2];
    *parent = (pid_t)strtol(name_end + 3, NULL, 10);
    return true;
}

bool proc_exists(pid_t pid, const char *name)
{
    return access(path_of(pid, name).text, F_OK) == 0;
}

bool proc_is_alive(pid_t pid)
{
    char state;
    pid_t parent;
    return read_state(pid, &state, &parent) &&
           ((state != 'Z' && state != 'X') || proc_status_number(pid, "Threads") > 1);
}

pid_t proc_parent(pid_t pid)
{
    char state;
    pid_t parent;
    return read_state(pid, &state, &parent) ? parent : 0;
}

char *proc_title(pid_t pid)
{
    size_t size;
    AUTO_FREE char *title = proc_read(pid, "cmdline", MAX_TITLE, &size);
    while (title && size && (title[size - 1] == '\0' || title[size - 1] == ' '))
        title[--size] = '\0';
    if (!title || !size)
        return NULL;
    for (size_t i = 0; i < size; i++)
        if (title[i] == '\0')
            title[i] = ' ';
    return STEAL(title);
}

char *proc_executable(pid_t pid)
{
    char path[PATH_MAX];
    ssize_t length = readlink(path_of(pid, "exe").text, path, sizeof(path));
    return length > 0 ? xstrndup(path, (size_t)length) : NULL;
}

/* With cgroup v1 there is a path for each controller; the longest says the most. */
char *proc_cgroup(pid_t pid)
{
    AUTO_FREE char *lines = proc_read(pid, "cgroup", MAX_SMALL_FILE, NULL);
    const char *longest = NULL;
    for (char *rest = lines; rest;) {
        char *path = strsep(&rest, "\n");
        strsep(&path, ":");
        strsep(&path, ":");
        if (path && (!longest || strlen(path) >= strlen(longest)))
            longest = path;
    }
    return longest ? xstrdup(longest) : NULL;
}

void proc_list(pid_list *pids)
{
    proc_list_numbers(current_system->proc, pids);
}

void proc_list_numbers(const char *path, pid_list *pids)
{
    DIR *directory = opendir(path);
    if (!directory) {
        proc_count_failure(-1);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(directory));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            vec_push(pids, pid);
    }
    closedir(directory);
}

static bool read_memory(void *context, uint64_t address, void *into, size_t size)
{
    const struct proc_memory *memory = context;
    return memory->fd >= 0 && address <= INT64_MAX &&
           pread(memory->fd, into, size, (off_t)address) == (ssize_t)size;
}

bool proc_memory_open(struct proc_memory *memory, pid_t pid, struct error *err)
{
    memory->memory = (struct memory){.read = read_memory, .context = memory};
    memory->fd = proc_open(pid, "mem", O_RDONLY);
    return memory->fd >= 0 || proc_fail(err, pid, "memory");
}

void proc_memory_close(struct proc_memory *memory)
{
    if (memory->memory.read && memory->fd >= 0)
        close(memory->fd);
    *memory = (struct proc_memory){.memory = {.read = read_memory, .context = memory}, .fd = -1};
}

bool proc_fail(struct error *err, pid_t pid, const char *what)
{
    int cause = errno;
    if (cause == ENOENT || cause == ESRCH) {
        fail(err, "process %d has exited", pid);
        err->code = ESRCH;
        return false;
    }
    fail_errno(err, "cannot read the %s of process %d", what, pid);
    if (cause != EACCES && cause != EPERM)
        return false;
    const char *missing = capability_missing_for_other_users();
    if (missing)
        return fail_advise(err, "That takes %s: run rbpf with sudo, or grant it", missing);
    return fail_advise(err, "A security module or kernel.yama.ptrace_scope forbids it");
}
