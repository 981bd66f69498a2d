#include "agent/metrics_http.h"

#include <netdb.h>
#include <string.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/nanoseconds.h"
#include "base/text.h"

#define LOOPBACK "127.0.0.1"
#define MAX_PORT 65535

/* The agent reads them every second. Older ones would show an agent that hangs as a sound one. */
#define MAX_AGE_NS (30 * NS_PER_S)

bool listen_address_parse(struct listen_address *address, const char *text, struct error *err)
{
    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text, *host = text;
    size_t digits = strspn(port, "0123456789"), length = colon ? (size_t)(colon - text) : 0;
    if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
        host++;
        length -= 2;
    }
    if (!digits || port[digits] || digits >= sizeof(address->port) ||
        strtol(port, NULL, 10) > MAX_PORT || length >= sizeof(address->host) ||
        strcspn(host, "/[] ") < length)
        return fail(err, "'%s' is not PORT or HOST:PORT, such as 9464, 0.0.0.0:9464 or [::]:9464",
                    text);
    *address = (struct listen_address){LOOPBACK, ""};
    if (length)
        snprintf(address->host, sizeof(address->host), "%.*s", (int)length, host);
    memcpy(address->port, port, digits);
    return true;
}

static char *url_of(int listener)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof(bound);
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(listener, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return xasprintf(bound.ss_family == AF_INET6 ? "http://[%s]:%s/metrics"
                                                 : "http://%s:%s/metrics",
                     host, port);
}

int listen_address_open(const struct listen_address *address, char **url, struct error *err)
{
    struct addrinfo *found;
    int problem = getaddrinfo(address->host, address->port,
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (problem) {
        fail(err, "cannot find the address of %s: %s", address->host, gai_strerror(problem));
        return -1;
    }
    int listener = -1;
    for (const struct addrinfo *one = found; one && listener < 0; one = one->ai_next) {
        listener = socket(one->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (listener >= 0 &&
            setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
            bind(listener, one->ai_addr, one->ai_addrlen) == 0 && listen(listener, SOMAXCONN) == 0)
            break;
        fail_errno(err, "cannot listen on port %s of %s", address->port, address->host);
        if (listener >= 0)
            close(listener);
        listener = -1;
    }
    freeaddrinfo(found);
    *url = listener < 0 ? NULL : url_of(listener);
    return listener;
}

static char *response(const char *request, const char *status, const char *body)
{
    return xasprintf("HTTP/1.1 %s\r\n"
                     "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                     "Content-Length: %zu\r\n"
                     "Allow: GET, HEAD\r\n"
                     "Connection: close\r\n"
                     "\r\n"
                     "%s",
                     status, strlen(body), text_starts_with(request, "HEAD ") ? "" : body);
}

char *metrics_response(const char *request, const char *metrics, uint64_t age_ns)
{
    if (!strstr(request, "\n\r\n") && !strstr(request, "\n\n"))
        return strlen(request) < MAX_REQUEST_BYTES
                   ? NULL
                   : response(request, "431 Request Header Fields Too Large",
                              "The request is over 8 KiB.\n");
    if (!text_starts_with(request, "GET ") && !text_starts_with(request, "HEAD "))
        return response(request, "405 Method Not Allowed", "Use GET /metrics.\n");
    const char *path = strchr(request, ' ') + 1;
    if (!text_starts_with(path, "/metrics ") && !text_starts_with(path, "/metrics?"))
        return response(request, "404 Not Found", "The metrics are at /metrics.\n");
    if (!metrics)
        return response(request, "503 Service Unavailable", "The agent is starting.\n");
    if (age_ns > MAX_AGE_NS)
        return response(request, "503 Service Unavailable",
                        "The agent has not run for 30 s. It is stopped, or waits for its disk.\n");
    return response(request, "200 OK", metrics);
}
