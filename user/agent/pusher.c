#include "agent/pusher.h"

#include <errno.h>
#include <linux/capability.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "agent/backlog.h"
#include "agent/http.h"
#include "base/clock.h"
#include "base/text.h"
#include "proc/capabilities.h"
#include "session/signals.h"

#define LAST_PUSH_MS 5000
#define LAST_ANSWER_S 3

/* It comes when the agent has died, or has waited long enough for the last push. */
#define STOP_SIGNAL SIGRTMAX

struct announcement {
    uint64_t last;
    uint64_t is_interval;
};

static volatile sig_atomic_t is_stopping;

/* To end in the middle of a request would leave unknown whether the store has it. */
static void begin_to_stop(int number)
{
    (void)number;
    if (is_stopping)
        return;
    is_stopping = true;
    signal(SIGALRM, SIG_DFL);
    alarm(LAST_ANSWER_S);
}

static enum push_outcome post(void *http, const byte_buffer *body, uint64_t *pause_s,
                              struct error *why)
{
    if (is_stopping) /* every answer so far is in the cursor's file */
        _exit(EXIT_SUCCESS);
    return http_post(http, body, pause_s, why);
}

/* Returns when a step is due, or with false when the agent has ended. */
static bool wait_for_work(int socket, struct backlog *backlog, struct push_status *shared)
{
    for (;;) {
        *shared = backlog->status;
        uint64_t due_ns = backlog_due_ns(backlog), left_ns = shorten_timeout(UINT64_MAX, due_ns);
        if (left_ns)
            malloc_trim(0);
        int timeout = due_ns == BACKLOG_IDLE ? -1 : (int)((left_ns + NS_PER_MS - 1) / NS_PER_MS);
        if (poll(&(struct pollfd){socket, POLLIN, 0}, 1, timeout) == 0)
            return true;
        struct announcement said;
        if (is_stopping || recv(socket, &said, sizeof(said), 0) != sizeof(said))
            return false;
        backlog_set_last(backlog, said.last, said.is_interval);
    }
}

/* The agent decides when it ends: a terminal or a service manager signals both. */
static void become_pusher(pid_t agent)
{
    signals_ignore();
    signal(STOP_SIGNAL, begin_to_stop);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* Under sudo, the intervals are another user's files. */
    keep_capabilities(1ULL << CAP_DAC_READ_SEARCH);
    prctl(PR_SET_NAME, "rbpf-push");
    prctl(PR_SET_PDEATHSIG, STOP_SIGNAL);
    if (getppid() != agent)
        _exit(EXIT_FAILURE);
}

static void serve(int socket, pid_t agent, const char *folder, uint64_t last,
                  const struct destination *destination, struct push_status *shared)
{
    struct error err;
    CLEANUP(backlog_deinit) struct backlog backlog = {0};
    CLEANUP(http_cleanup) struct http *http = http_create(destination, &err);
    if (!http || !backlog_init(&backlog, folder, destination, post, http, &err)) {
        send(socket, err.message, strlen(err.message), MSG_NOSIGNAL);
        return;
    }
    backlog_set_last(&backlog, last, false);
    become_pusher(agent);
    send(socket, "", 1, MSG_NOSIGNAL);

    while (wait_for_work(socket, &backlog, shared))
        backlog_step(&backlog);
    if (!is_stopping)
        backlog_finish(&backlog);
}

bool pusher_start(struct pusher *pusher, const struct archive *archive,
                  const struct destination *destination, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, "cannot start the process that pushes");
    /* A store would reject an interval that is dated in the future, so that one waits. */
    uint64_t last = clock_ns(CLOCK_REALTIME) / NS_PER_MS - 1;
    struct push_status *status =
        mmap(NULL, sizeof(*status), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (status == MAP_FAILED)
        out_of_memory();
    pid_t agent = getpid(), pid = fork();
    if (pid == 0) {
        close(ends[0]);
        close(archive->lock);
        serve(ends[1], agent, archive->folder, last, destination, status);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    if (pid < 0) {
        fail_errno(err, "cannot start the process that pushes");
        close(ends[0]);
        munmap(status, sizeof(*status));
        return false;
    }
    *pusher = (struct pusher){pid, ends[0], last, status};
    char refusal[sizeof(err->message)] = {0};
    if (recv(pusher->socket, refusal, sizeof(refusal) - 1, 0) <= 0)
        return fail(err, "the process that pushes died as it started");
    return !*refusal || fail(err, "%s", refusal);
}

/* If the socket is full, the next announcement will cover this one. */
static bool announce(struct pusher *pusher, struct announcement said, struct error *err)
{
    pusher->last = said.last;
    return !pusher->pid ||
           send(pusher->socket, &said, sizeof(said), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0 ||
           errno == EAGAIN ||
           fail(err,
                "the process that pushes has died. Start the agent again, and it will catch up");
}

bool pusher_announce(struct pusher *pusher, uint64_t id, struct error *err)
{
    return announce(pusher, (struct announcement){id, true}, err);
}

bool pusher_hold_back(struct pusher *pusher, uint64_t id, struct error *err)
{
    return id > pusher->last || announce(pusher, (struct announcement){id - 1, false}, err);
}

static bool ends_within(const struct pusher *pusher, int timeout_ms)
{
    return poll(&(struct pollfd){pusher->socket, POLLIN, 0}, 1, timeout_ms) > 0;
}

void pusher_stop(struct pusher *pusher)
{
    if (!pusher->pid)
        return;
    shutdown(pusher->socket, SHUT_WR);
    if (!ends_within(pusher, LAST_PUSH_MS)) {
        message("the store is slow: some intervals are left for the next agent to push");
        kill(pusher->pid, STOP_SIGNAL);
        ends_within(pusher, LAST_ANSWER_S * 1000);
    }
    kill(pusher->pid, SIGKILL);
    waitpid(pusher->pid, NULL, 0);
    close(pusher->socket);
    munmap(pusher->status, sizeof(*pusher->status));
    *pusher = (struct pusher){0};
}
