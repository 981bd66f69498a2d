#include "proc/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/system.h"
#include "base/text.h"
#include "proc/capabilities.h"

#define MAX_TITLE 1024
#define MAX_SMALL_FILE 65536
#define MAX_TASKS_TRIED 16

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

bool proc_can_open(unsigned count)
{
    VEC(int) held = {0};
    for (int fd;
         held.count < count && (fd = proc_count_failure(open("/", O_PATH | O_CLOEXEC))) >= 0;)
        vec_push(&held, fd);
    bool can = held.count == count;
    vec_for_each (fd, &held)
        close(*fd);
    vec_deinit(&held);
    return can;
}

/* Appends the numbers among the names in one of /proc's folders. */
static bool list_numbers(const char *path, pid_list *numbers)
{
    DIR *directory = opendir(path);
    if (!directory) {
        proc_count_failure(-1);
        return false;
    }
    for (const struct dirent *entry; errno = 0, (entry = readdir(directory));) {
        pid_t number = (pid_t)strtol(entry->d_name, NULL, 10);
        if (number > 0)
            vec_push(numbers, number);
    }
    int cause = errno;
    closedir(directory);
    errno = cause;
    return !cause;
}

bool proc_list(pid_list *pids)
{
    return list_numbers(current_system->proc, pids);
}

bool proc_list_tasks(pid_t pid, pid_list *tids)
{
    return list_numbers(path_of(pid, "task").text, tids) || errno == ENOENT || errno == ESRCH;
}

/* The link goes when the thread lets go of the memory, some time before it is a zombie. */
static bool has_memory(pid_t pid, pid_t tid)
{
    char name[32], target;
    snprintf(name, sizeof(name), "task/%d/exe", tid);
    return readlink(path_of(pid, name).text, &target, 1) >= 0 ||
           (errno != ENOENT && errno != ESRCH);
}

pid_t proc_live_task(pid_t pid)
{
    if (has_memory(pid, pid))
        return pid;
    pid_list tids = {0};
    pid_t live = !proc_list_tasks(pid, &tids) && is_resource_error(errno) ? -1 : pid;
    for (size_t i = 0; live == pid && i < tids.count; i++)
        if (has_memory(pid, tids.items[i]))
            live = tids.items[i];
    vec_deinit(&tids);
    return live;
}

static bool leaves_with_thread(const char *name)
{
    static const char *const names[] = {"mem", "maps", "exe", "root", "cmdline", "cgroup"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (text_equal(name, names[i]))
            return true;
    return text_starts_with(name, "map_files/");
}

/* The search for a thread through which a file of its process can be read. */
struct lookup {
    pid_t pid;
    const char *name;
    pid_t tid; /* -1 if the search has failed, with errno */
    unsigned tries;
};

/*
 * Call it after reading through `lookup->tid`. That thread may have exited at any moment until
 * then, and its files then look empty. If so this picks another, and what was read must be dropped.
 */
static bool must_read_again(struct lookup *lookup)
{
    int cause = errno;
    pid_t used = lookup->tid;
    if (leaves_with_thread(lookup->name) && ++lookup->tries < MAX_TASKS_TRIED &&
        !has_memory(lookup->pid, used))
        lookup->tid = proc_live_task(lookup->pid);
    if (lookup->tid == used)
        errno = cause;
    return lookup->tid != used;
}

/* /proc does not list a folder for each tid, but has one, with more in it than task/TID has. */
static int open_in_task(const struct lookup *lookup, int flags)
{
    return proc_count_failure(open(path_of(lookup->tid, lookup->name).text, flags | O_CLOEXEC));
}

int proc_open(pid_t pid, const char *name, int flags)
{
    for (struct lookup lookup = {pid, name, pid, 0}; lookup.tid >= 0;) {
        int fd = open_in_task(&lookup, flags);
        if (!must_read_again(&lookup))
            return fd;
        cleanup_close(&fd);
    }
    return -1;
}

static char *read_in_task(const struct lookup *lookup, size_t limit, size_t *size)
{
    AUTO_CLOSE int fd = open_in_task(lookup, O_RDONLY);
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
        proc_count_failure(-1);
        vec_deinit(&text);
        return NULL;
    }
    text.items[text.count] = '\0';
    if (size)
        *size = text.count;
    return text.items;
}

char *proc_read(pid_t pid, const char *name, size_t limit, size_t *size)
{
    for (struct lookup lookup = {pid, name, pid, 0}; lookup.tid >= 0;) {
        AUTO_FREE char *text = read_in_task(&lookup, limit, size);
        if (!must_read_again(&lookup))
            return STEAL(text);
    }
    return NULL;
}

char *proc_read_whole(pid_t pid, const char *name, size_t limit)
{
    size_t size;
    char *text = proc_read(pid, name, limit + 1, &size);
    if (!text || size <= limit)
        return text;
    free(text);
    errno = EFBIG;
    return NULL;
}

long proc_status_number(pid_t pid, const char *field)
{
    AUTO_FREE char *status = proc_read(pid, "status", MAX_SMALL_FILE, NULL);
    AUTO_FREE char *label = xasprintf("\n%s:", field);
    const char *line = status ? strstr(status, label) : NULL;
    if (status && !line)
        errno = ENODATA;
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

/* The second number of statm counts pages. It is much cheaper to read than `status`. */
static uint64_t resident_bytes_of_task(pid_t task)
{
    size_t size;
    AUTO_FREE char *text = proc_read(task, "statm", 128, &size);
    const char *second = text ? strchr(text, ' ') : NULL;
    return second ? strtoull(second, NULL, 10) * (uint64_t)getpagesize() : 0;
}

uint64_t proc_resident_bytes(pid_t pid)
{
    return resident_bytes_of_task(pid) ?: resident_bytes_of_task(proc_live_task(pid));
}

bool proc_exists(pid_t pid, const char *name)
{
    return access(path_of(pid, name).text, F_OK) == 0;
}

bool proc_is_alive(pid_t pid)
{
    char state;
    pid_t parent;
    errno = 0;
    bool is_alive = read_state(pid, &state, &parent) &&
                    ((state != 'Z' && state != 'X') || proc_status_number(pid, "Threads") > 1);
    return is_alive || (is_resource_error(errno) && proc_exists(pid, ""));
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
    ssize_t length = readlink(path_of(proc_live_task(pid), "exe").text, path, sizeof(path));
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
    if (cause == EMFILE)
        return fail_advise(err, "Raise `ulimit -n`");
    if (cause == ENFILE)
        return fail_advise(err, "Raise fs.file-max");
    if (cause == ENOMEM)
        return fail_advise(err, "Give rbpf more memory");
    if (cause != EACCES && cause != EPERM)
        return false;
    const char *missing = capability_missing_for_other_users();
    if (missing)
        return fail_advise(err, "That takes %s: run rbpf with sudo, or grant it", missing);
    return fail_advise(err, "A security module or kernel.yama.ptrace_scope forbids it");
}
