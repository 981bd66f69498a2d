#include "gate/runner.h"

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
static char driver[] = "trap 'exit 1' INT TERM HUP\n"
                       "while read -r rbpf_side; do\n"
                       "  if [ \"$rbpf_side\" = base ]; then /bin/sh -c \"$1\"; "
                       "else /bin/sh -c \"$2\"; fi </dev/null 2>&1\n"
                       "  echo $? >&0\n"
                       "done";

static bool create_session(struct runner *runner, struct error *err)
{
    runner->sampling.recorder.gauge = !runner->sampling.recorder.polls;
    runner->sampling.command_is_helper = true;
    if (!sampling_complete(&runner->sampling, runner->argv, err))
        return false;
    runner->session = session_create(&runner->sampling, &(struct session_output){0});
    return true;
}

/* The shell inherits our stdin and stdout, so they are exchanged while it starts. */
static bool start_driver(struct runner *runner, int input, struct error *err)
{
    AUTO_CLOSE int own_input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    AUTO_CLOSE int own_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    bool started = dup2(input, STDIN_FILENO) >= 0 && dup2(runner->log, STDOUT_FILENO) >= 0
                       ? session_start(runner->session, err)
                       : fail_errno(err, "cannot start a shell");
    dup2(own_input, STDIN_FILENO);
    dup2(own_output, STDOUT_FILENO);
    return started;
}

bool runner_start(struct runner *runner, const struct sampling *sampling,
                  const char *const commands[SIDE_COUNT], struct error *err)
{
    *runner = (struct runner){
        .sampling = *sampling,
        .commands = {commands[BASE], commands[HEAD]},
        .argv = {"/bin/sh", "-c", driver, "rbpf", (char *)commands[BASE] ?: "",
                 (char *)commands[HEAD]},
        .channel = -1,
        .log = -1,
    };
    if (!create_session(runner, err))
        return false;
    int ends[2];
    runner->log = memfd_create("output", MFD_CLOEXEC);
    if (runner->log < 0 || fcntl(runner->log, F_SETFL, O_APPEND) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, "cannot start a shell");
    runner->channel = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    return start_driver(runner, theirs, err);
}

static off_t log_size(const struct runner *runner)
{
    struct stat status;
    return fstat(runner->log, &status) == 0 ? status.st_size : 0;
}

/* Only its end is ever shown, so a talkative command need not fill the memory. */
static void trim_log(const struct runner *runner)
{
    off_t size = log_size(runner);
    if (size > SHOWN_OUTPUT_BYTES)
        fallocate(runner->log, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                  size - SHOWN_OUTPUT_BYTES);
}

static void show_log(const struct runner *runner)
{
    char text[SHOWN_OUTPUT_BYTES + 1] = {0};
    off_t size = log_size(runner);
    off_t start = size > SHOWN_OUTPUT_BYTES ? size - SHOWN_OUTPUT_BYTES : 0;
    if (pread(runner->log, text, SHOWN_OUTPUT_BYTES, start) <= 0)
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

static enum run_result await_status(struct runner *runner, uint64_t deadline_ns, long *status,
                                    struct error *err)
{
    char reply[16] = {0};
    while (recv(runner->channel, reply, sizeof(reply) - 1, MSG_DONTWAIT) <= 0) {
        if (monotonic_ns() >= deadline_ns)
            return RUN_OUT_OF_TIME;
        if (session_run_until(runner->session, monotonic_ns() + POLL_NS, err) != SESSION_RUNNING) {
            fail(err, "interrupted, with no verdict");
            return RUN_FAILED;
        }
        trim_log(runner);
    }
    runner->is_busy = false;
    *status = strtol(reply, NULL, 10);
    return RUN_DONE;
}

static bool verify_run(const struct runner *runner, enum side side, long status,
                       const struct profile *profile, struct error *err)
{
    if (status) {
        show_log(runner);
        return fail(err, "the %s command failed with status %ld: %s", side_name(side), status,
                    runner->commands[side]);
    }
    if (session_status(runner->session).refused_ruby)
        return fail(err, "a Ruby that the %s command ran cannot be profiled", side_name(side));
    return profile->samples.count ||
           fail(err,
                "the %s command gave no samples: %s. It must run Ruby for some time, and reach "
                "the part that --when names, if any",
                side_name(side), runner->commands[side]);
}

enum run_result runner_run(struct runner *runner, enum side side, uint64_t deadline_ns,
                           struct profile *profile, struct error *err)
{
    /* What a lingering process did between the runs belongs to neither. */
    session_take_profile(runner->session, profile);
    profile_deinit(profile);
    if (ftruncate(runner->log, 0) != 0 || dprintf(runner->channel, "%s\n", side_name(side)) < 0) {
        fail_errno(err, "cannot start the %s command", side_name(side));
        return RUN_FAILED;
    }
    runner->is_busy = true;
    long status;
    enum run_result result = await_status(runner, deadline_ns, &status, err);
    if (result != RUN_DONE)
        return result;
    session_take_profile(runner->session, profile);
    profile_set_fact(profile, "command", runner->commands[side]);
    if (verify_run(runner, side, status, profile, err))
        return RUN_DONE;
    profile_deinit(profile);
    return RUN_FAILED;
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

void runner_deinit(struct runner *runner)
{
    if (!runner->session)
        return;
    cleanup_close(&runner->channel);
    cleanup_close(&runner->log);
    if (runner->is_busy && session_command_pid(runner->session))
        end_command(session_command_pid(runner->session));
    session_exit_status(runner->session, true);
    session_destroy(runner->session);
    *runner = (struct runner){0};
}
