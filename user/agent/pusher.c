#include "agent/pusher.h"

#include <errno.h>
#include <linux/capability.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "agent/backlog.h"
#include "base/clock.h"
#include "base/text.h"
#include "hash.h"
#include "proc/capabilities.h"
#include "session/signals.h"

#define FIRST_PAUSE_NS NS_PER_S
#define MAX_PAUSE_NS (60 * NS_PER_S)
#define MAX_ASKED_PAUSE_S 600
#define COMPLAIN_EVERY_NS (600 * NS_PER_S)
#define LAST_PUSH_MS 5000

struct schedule {
    uint64_t due_ns;   /* zero if there is nothing to push */
    uint64_t pause_ns; /* zero unless the store is failing */
    uint64_t complained_ns;
};

/* Each pause is cut by a random part, so that a fleet does not come back to a store all at once. */
static void back_off(struct schedule *schedule, uint64_t asked_s)
{
    uint64_t now = monotonic_ns();
    uint64_t pause = schedule->pause_ns ? 2 * schedule->pause_ns : FIRST_PAUSE_NS;
    schedule->pause_ns = pause = pause < MAX_PAUSE_NS ? pause : MAX_PAUSE_NS;
    pause -= hash_mix(now, clock_ns(CLOCK_REALTIME)) % (pause / 2);
    uint64_t asked = (asked_s < MAX_ASKED_PAUSE_S ? asked_s : MAX_ASKED_PAUSE_S) * NS_PER_S;
    schedule->due_ns = now + (pause > asked ? pause : asked);
}

static void push(struct backlog *backlog, struct schedule *schedule)
{
    struct error err;
    if (backlog_push(backlog, &err)) {
        if (schedule->pause_ns)
            message("pushing again; the intervals that waited have been sent");
        *schedule = (struct schedule){0};
    } else {
        if (!schedule->pause_ns || monotonic_ns() - schedule->complained_ns > COMPLAIN_EVERY_NS) {
            message("cannot push to %s: %s. The intervals wait in %s", backlog->destination->url,
                    err.message, backlog->folder);
            schedule->complained_ns = monotonic_ns();
        }
        back_off(schedule, backlog->pause_s);
    }
    malloc_trim(0);
}

/* Returns when a push is due, or with false when the agent has ended. */
static bool wait_for_work(int socket, struct backlog *backlog, struct schedule *schedule)
{
    for (;;) {
        uint64_t now = monotonic_ns();
        int timeout = schedule->due_ns > now ? (int)((schedule->due_ns - now) / NS_PER_MS) + 1 : 0;
        if (poll(&(struct pollfd){socket, POLLIN, 0}, 1, schedule->due_ns ? timeout : -1) == 0)
            return true;
        uint64_t last;
        if (recv(socket, &last, sizeof(last), 0) != sizeof(last))
            return false;
        backlog_set_last(backlog, last);
        schedule->due_ns = schedule->due_ns ?: now;
    }
}

/* The agent decides when it ends: a terminal or a service manager signals both. */
static void become_pusher(pid_t agent)
{
    signals_ignore();
    /* Under sudo, the intervals are another user's files. */
    keep_capabilities(1ULL << CAP_DAC_READ_SEARCH);
    prctl(PR_SET_NAME, "rbpf-push");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != agent)
        _exit(EXIT_FAILURE);
}

static void serve(int socket, pid_t agent, const char *folder, uint64_t last,
                  const struct destination *destination)
{
    struct error err;
    CLEANUP(backlog_deinit) struct backlog backlog;
    if (!backlog_init(&backlog, folder, destination, &err)) {
        send(socket, err.message, strlen(err.message), MSG_NOSIGNAL);
        return;
    }
    backlog_set_last(&backlog, last);
    become_pusher(agent);
    send(socket, "", 1, MSG_NOSIGNAL);

    struct schedule schedule = {.due_ns = monotonic_ns()};
    while (wait_for_work(socket, &backlog, &schedule))
        push(&backlog, &schedule);
    if (!backlog_push(&backlog, &err))
        message("some intervals are left for the next agent to push: %s", err.message);
}

bool pusher_start(struct pusher *pusher, const struct archive *archive,
                  const struct destination *destination, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, "cannot start the process that pushes");
    /* A store would reject an interval that is dated in the future, so that one waits. */
    uint64_t last = clock_ns(CLOCK_REALTIME) / NS_PER_MS - 1;
    pid_t agent = getpid(), pid = fork();
    if (pid == 0) {
        close(ends[0]);
        close(archive->lock);
        serve(ends[1], agent, archive->folder, last, destination);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    if (pid < 0) {
        fail_errno(err, "cannot start the process that pushes");
        close(ends[0]);
        return false;
    }
    *pusher = (struct pusher){pid, ends[0], last};
    char refusal[sizeof(err->message)] = {0};
    if (recv(pusher->socket, refusal, sizeof(refusal) - 1, 0) <= 0)
        return fail(err, "the process that pushes died as it started");
    return !*refusal || fail(err, "%s", refusal);
}

/* If the socket is full, the next announcement will cover this one. */
bool pusher_announce(struct pusher *pusher, uint64_t last, struct error *err)
{
    pusher->last = last;
    return !pusher->pid ||
           send(pusher->socket, &last, sizeof(last), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0 ||
           errno == EAGAIN ||
           fail(err,
                "the process that pushes has died. Start the agent again, and it will catch up");
}

bool pusher_hold_back(struct pusher *pusher, uint64_t id, struct error *err)
{
    return id > pusher->last || pusher_announce(pusher, id - 1, err);
}

void pusher_stop(struct pusher *pusher)
{
    if (!pusher->pid)
        return;
    shutdown(pusher->socket, SHUT_WR);
    if (poll(&(struct pollfd){pusher->socket, POLLIN, 0}, 1, LAST_PUSH_MS) == 0)
        message("the store is slow: some intervals are left for the next agent to push");
    kill(pusher->pid, SIGKILL);
    waitpid(pusher->pid, NULL, 0);
    close(pusher->socket);
    *pusher = (struct pusher){0};
}
