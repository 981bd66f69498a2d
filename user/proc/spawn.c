#include "proc/spawn.h"

#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/user.h"

static bool act_as_invoking_user(struct error *err)
{
    struct user user = invoking_user();
    const struct passwd *account = user.through_sudo ? getpwuid(user.uid) : NULL;
    if (account) {
        setenv("HOME", account->pw_dir, true);
        setenv("USER", account->pw_name, true);
        setenv("LOGNAME", account->pw_name, true);
    }
    return become_invoking_user(err);
}

static _Noreturn void run_child(int channel, char *const *argv)
{
    char go;
    if (read(channel, &go, sizeof(go)) != sizeof(go))
        _exit(EXIT_FAILURE);
    struct error err;
    if (act_as_invoking_user(&err)) {
        execvp(argv[0], argv);
        fail_errno(&err, "cannot run %s", argv[0]);
    }
    send(channel, &err, sizeof(err), MSG_NOSIGNAL);
    _exit(EXIT_FAILURE);
}

static bool prepare(struct spawn *spawn, char *const *argv, bool in_session, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, "cannot start %s", argv[0]);
    /* Whoever started us may ignore SIGCHLD, and the kernel would then drop the exit status. */
    signal(SIGCHLD, SIG_DFL);
    *spawn = (struct spawn){.pid = fork(), .channel = ends[0], .program = argv[0]};
    if (spawn->pid == 0) {
        close(ends[0]);
        if (in_session)
            setsid();
        run_child(ends[1], argv);
    }
    if (spawn->pid < 0) {
        fail_errno(err, "cannot start %s", argv[0]);
        close(ends[0]);
    }
    close(ends[1]);
    return spawn->pid > 0;
}

bool spawn_prepare(struct spawn *spawn, char *const *argv, struct error *err)
{
    return prepare(spawn, argv, false, err);
}

bool spawn_prepare_in_session(struct spawn *spawn, char *const *argv, struct error *err)
{
    return prepare(spawn, argv, true, err);
}

bool spawn_release(struct spawn *spawn, struct error *err)
{
    if (send(spawn->channel, "", 1, MSG_NOSIGNAL) != 1) {
        fail_errno(err, "cannot start %s", spawn->program);
    } else if (TEMP_FAILURE_RETRY(recv(spawn->channel, err, sizeof(*err), 0)) != sizeof(*err)) {
        close(spawn->channel);
        return true;
    }
    spawn_abandon(spawn);
    return false;
}

void spawn_abandon(struct spawn *spawn)
{
    int status;
    close(spawn->channel);
    spawn_reap(spawn, true, &status);
}

void spawn_signal(const struct spawn *spawn, int number)
{
    if (kill(spawn->pid, number) != 0)
        message("cannot pass signal %d on to %s: %s", number, spawn->program, strerror(errno));
}

bool spawn_reap(struct spawn *spawn, bool block, int *status)
{
    int outcome;
    if (waitpid(spawn->pid, &outcome, block ? 0 : WNOHANG) != spawn->pid)
        return false;
    *status = WIFSIGNALED(outcome) ? 128 + WTERMSIG(outcome) : WEXITSTATUS(outcome);
    return true;
}
