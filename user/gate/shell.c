#include "gate/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "session/status_line.h"

#define POLL_NS (10 * NS_PER_MS)
#define GRACE_NS (2 * NS_PER_S)
#define SHOWN_OUTPUT_BYTES 32768 /* a backtrace of Rails, with the message at its top */

/* A trap waits for the command, which so stays below the shell, where end_command() looks. */
static char script[] = "trap 'exit 1' INT TERM HUP\n"
                       "while read -r rbpf_side RBPF_SLOT; do\n"
                       "  export RBPF_SLOT\n"
                       "  if [ \"$rbpf_side\" = base ]; then /bin/sh -c \"$1\"; "
                       "else /bin/sh -c \"$2\"; fi </dev/null 2>&1\n"
                       "  echo $? >&0\n"
                       "done";

void shell_arguments(char *argv[SHELL_ARGUMENTS], const char *const commands[SIDE_COUNT])
{
    char *all[SHELL_ARGUMENTS] = {
        "/bin/sh", "-c", script, "rbpf", (char *)commands[BASE] ?: "", (char *)commands[HEAD]};
    memcpy(argv, all, sizeof(all));
}

/* The shell inherits our stdin and stdout, so they are exchanged while it starts. */
bool shell_open(struct shell *shell, bool (*start)(void *context, struct error *err), void *context,
                struct error *err)
{
    int ends[2];
    *shell = (struct shell){.channel = -1, .log = memfd_create("output", MFD_CLOEXEC)};
    if (shell->log < 0 || fcntl(shell->log, F_SETFL, O_APPEND) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, "cannot start a shell");
    shell->channel = ends[0];
    AUTO_CLOSE int input = ends[1];
    AUTO_CLOSE int own_input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    AUTO_CLOSE int own_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    bool started = dup2(input, STDIN_FILENO) >= 0 && dup2(shell->log, STDOUT_FILENO) >= 0
                       ? start(context, err)
                       : fail_errno(err, "cannot start a shell");
    dup2(own_input, STDIN_FILENO);
    dup2(own_output, STDOUT_FILENO);
    return started;
}

bool shell_request(struct shell *shell, enum side side, size_t slot, struct error *err)
{
    AUTO_FREE char *line = xasprintf("%s %zu\n", side_name(side), slot);
    shell->is_busy =
        ftruncate(shell->log, 0) == 0 && send(shell->channel, line, strlen(line), MSG_NOSIGNAL) > 0;
    return shell->is_busy || fail_errno(err, "cannot start the %s command", side_name(side));
}

static off_t log_size(const struct shell *shell)
{
    struct stat status;
    return fstat(shell->log, &status) == 0 ? status.st_size : 0;
}

/* Only its end is ever shown, so a talkative command need not fill the memory. */
static void trim_log(const struct shell *shell)
{
    off_t size = log_size(shell);
    if (size > SHOWN_OUTPUT_BYTES)
        fallocate(shell->log, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                  size - SHOWN_OUTPUT_BYTES);
}

void shell_show_log(const struct shell *shell)
{
    char text[SHOWN_OUTPUT_BYTES + 1] = {0};
    off_t size = log_size(shell);
    off_t start = size > SHOWN_OUTPUT_BYTES ? size - SHOWN_OUTPUT_BYTES : 0;
    if (pread(shell->log, text, SHOWN_OUTPUT_BYTES, start) <= 0)
        return;
    status_line_clear();
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    for (char *rest = text; rest && *rest;) {
        fputs("> ", stderr);
        text_print(stderr, strsep(&rest, "\n"));
        fputc('\n', stderr);
    }
}

/* A command that has killed its shell has failed. */
bool shell_poll(struct shell *shell, long *status)
{
    char reply[16] = {0};
    ssize_t size = recv(shell->channel, reply, sizeof(reply) - 1, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) {
        trim_log(shell);
        return false;
    }
    shell->is_busy = false;
    *status = size > 0 ? strtol(reply, NULL, 10) : EXIT_FAILURE;
    return true;
}

static void add_descendants(pid_list *tree)
{
    pid_list all = {0};
    if (!proc_list(&all))
        message("cannot list the processes in /proc: %s. Those that the command started may still "
                "be running",
                strerror(errno));
    AUTO_FREE pid_t *parents = xcalloc(all.count, sizeof(*parents));
    for (size_t i = 0; i < all.count; i++)
        parents[i] = proc_parent(all.items[i]);
    for (size_t known = 0; known < tree->count; known++) {
        for (size_t i = 0; i < all.count; i++) {
            if (parents[i] == tree->items[known]) {
                vec_push(tree, all.items[i]);
                parents[i] = 0;
            }
        }
    }
    vec_deinit(&all);
}

/* Asks the shell and all below it to end, and after a while no longer asks. */
static void end_command(pid_t shell)
{
    pid_list tree = {0};
    vec_push(&tree, shell);
    add_descendants(&tree);
    vec_for_each (pid, &tree)
        kill(*pid, SIGTERM);
    uint64_t deadline = monotonic_ns() + GRACE_NS;
    vec_for_each (pid, &tree) {
        while (proc_is_alive(*pid) && monotonic_ns() < deadline)
            usleep(POLL_NS / NS_PER_US);
        if (proc_is_alive(*pid))
            kill(*pid, SIGKILL);
    }
    vec_deinit(&tree);
}

void shell_close(struct shell *shell)
{
    cleanup_close(&shell->channel);
    cleanup_close(&shell->log);
    if (shell->is_busy && shell->pid)
        end_command(shell->pid);
    shell->is_busy = false;
}
