#include "agent/metrics_server.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "proc/confine.h"
#include "session/signals.h"

/* One more ends the oldest, so clients that say nothing cannot keep a scraper out. */
#define MAX_CLIENTS 64

/* Some ten times what the agent writes. */
#define MAX_METRICS_BYTES 65536

struct client {
    int fd; /* -1 in a free slot */
    uint64_t since_ns;
    size_t received;
    char *request;
    size_t sent;
    char *response;
};

struct server {
    int listener;
    int agent;
    uint64_t published_ns; /* zero until there are metrics */
    char metrics[MAX_METRICS_BYTES + 1];
    struct client clients[MAX_CLIENTS];
};

/* monotonic_ns() may read a file, which this process cannot. */
static uint64_t now_ns(void)
{
    return clock_ns(CLOCK_BOOTTIME);
}

static void end_client(struct client *client)
{
    if (client->fd >= 0)
        close(client->fd);
    free(client->request);
    free(client->response);
    *client = (struct client){.fd = -1};
}

static void accept_client(struct server *server)
{
    int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK);
    if (fd < 0)
        return;
    struct client *oldest = server->clients;
    for (size_t i = 1; i < MAX_CLIENTS; i++)
        if (server->clients[i].since_ns < oldest->since_ns)
            oldest = &server->clients[i];
    end_client(oldest);
    *oldest = (struct client){fd, now_ns(), .request = xcalloc(MAX_REQUEST_BYTES + 1, 1)};
}

/* This and the next return whether the client goes on. */
static bool receive_request(const struct server *server, struct client *client)
{
    char *end = client->request + client->received;
    ssize_t size = recv(client->fd, end, MAX_REQUEST_BYTES - client->received, 0);
    if (size <= 0)
        return size < 0 && errno == EAGAIN;
    if (memchr(end, 0, (size_t)size)) /* it is no HTTP, but TLS for example */
        return false;
    client->received += (size_t)size;
    client->response =
        metrics_response(client->request, server->published_ns ? server->metrics : NULL,
                         now_ns() - server->published_ns);
    return true;
}

static bool send_response(struct client *client)
{
    const char *rest = client->response + client->sent;
    ssize_t size = send(client->fd, rest, strlen(rest), MSG_NOSIGNAL);
    if (size < 0)
        return errno == EAGAIN;
    client->sent += (size_t)size;
    return rest[size];
}

/* False when the agent has ended. */
static bool receive_metrics(struct server *server)
{
    ssize_t size = recv(server->agent, server->metrics, MAX_METRICS_BYTES, 0);
    if (size <= 0)
        return false;
    server->metrics[size] = 0;
    server->published_ns = now_ns();
    return true;
}

static bool serve_once(struct server *server)
{
    struct pollfd events[2 + MAX_CLIENTS] = {{server->agent, POLLIN, 0},
                                             {server->listener, POLLIN, 0}};
    struct pollfd *of_clients = events + 2;
    for (size_t i = 0; i < MAX_CLIENTS; i++) {
        const struct client *client = &server->clients[i];
        of_clients[i] = (struct pollfd){client->fd, client->response ? POLLOUT : POLLIN, 0};
    }
    if (ppoll(events, 2 + MAX_CLIENTS, NULL, NULL) < 0)
        return errno == EINTR;
    if (events[0].revents)
        return receive_metrics(server);
    for (size_t i = 0; i < MAX_CLIENTS; i++) {
        struct client *client = &server->clients[i];
        if (of_clients[i].revents &&
            !(client->response ? send_response(client) : receive_request(server, client)))
            end_client(client);
    }
    if (events[1].revents)
        accept_client(server);
    return true;
}

static void serve(int listener, int agent)
{
    struct error err = {0};
    /* The agent decides when it ends: a terminal or a service manager signals both. */
    signals_ignore();
    prctl(PR_SET_NAME, "rbpf-metrics");
    bool is_confined = confine_to_sockets(listener, agent, &err);
    send(agent, err.message, strlen(err.message) + 1, MSG_NOSIGNAL);
    if (!is_confined)
        return;
    AUTO_FREE struct server *server = xcalloc(1, sizeof(*server));
    server->listener = listener;
    server->agent = agent;
    for (size_t i = 0; i < MAX_CLIENTS; i++)
        server->clients[i].fd = -1;
    while (serve_once(server))
        continue;
}

bool metrics_server_start(struct metrics_server *server, const struct listen_address *address,
                          struct error *err)
{
    AUTO_FREE char *url = NULL;
    AUTO_CLOSE int listener = listen_address_open(address, &url, err);
    if (listener < 0)
        return fail_within(err, "--metrics");
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, "cannot start the process that serves metrics");
    pid_t pid = fork();
    if (pid == 0) {
        serve(listener, ends[1]);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    if (pid < 0) {
        fail_errno(err, "cannot start the process that serves metrics");
        close(ends[0]);
        return false;
    }
    *server = (struct metrics_server){pid, ends[0]};
    char refusal[sizeof(err->message)] = {0};
    if (recv(server->socket, refusal, sizeof(refusal) - 1, 0) <= 0)
        return fail(err, "the process that serves metrics died as it started");
    if (*refusal)
        return fail(err, "--metrics: %s", refusal);
    message("serving metrics at %s", url);
    return true;
}

void metrics_server_publish(struct metrics_server *server, const char *text)
{
    if (!server->pid ||
        send(server->socket, text, strlen(text), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0 ||
        (errno != EPIPE && errno != ECONNRESET))
        return;
    message("the process that serves metrics has died. Sampling goes on; start the agent again to "
            "have them back");
    metrics_server_stop(server);
}

void metrics_server_stop(struct metrics_server *server)
{
    if (!server->pid)
        return;
    /* This alone ends it where the agent may not signal another user's process. */
    close(server->socket);
    kill(server->pid, SIGKILL);
    waitpid(server->pid, NULL, 0);
    *server = (struct metrics_server){0};
}
