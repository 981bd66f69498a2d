#include "agent/http.h"

#include <ctype.h>
#include <curl/curl.h>
#include <dlfcn.h>

#include "base/text.h"

#define CONNECT_TIMEOUT_S 10L
#define REQUEST_TIMEOUT_S 60L
#define MAX_CREDENTIALS 16384
#define MAX_REPLY (4 << 20) /* as OTLP advises */

// clang-format off
#define CURL_FUNCTIONS(X) \
    X(easy_init) X(easy_cleanup) X(easy_setopt) X(easy_perform) X(easy_getinfo) X(easy_strerror) \
    X(slist_append) X(slist_free_all)
// clang-format on

struct http {
#define X(name) __typeof__(curl_##name) *(name);
    CURL_FUNCTIONS(X)
#undef X
    const struct destination *destination;
    CURL *curl;
    struct curl_slist *headers;
    char failure[CURL_ERROR_SIZE];
    byte_buffer reply;
};

static bool load_curl(struct http *http, struct error *err)
{
#ifdef WITHOUT_PUSH
    (void)http;
    return fail(err, "this rbpf was built without --push");
#else
    void *library = dlopen("libcurl.so.4", RTLD_NOW) ?: dlopen("libcurl-gnutls.so.4", RTLD_NOW);
    bool complete = library;
#define X(name)                                                   \
    http->name = complete ? dlsym(library, "curl_" #name) : NULL; \
    complete = http->name;
    CURL_FUNCTIONS(X)
#undef X
    return complete || fail(err, "--push needs libcurl.so.4. Install it (libcurl4 on Debian)");
#endif
}

static size_t keep_reply(char *bytes, size_t size, size_t count, void *context)
{
    byte_buffer *reply = &((struct http *)context)->reply;
    size_t room = MAX_REPLY - reply->count;
    buffer_bytes(reply, bytes, size * count < room ? size * count : room);
    return size * count;
}

/* One line: USER:PASSWORD, or a bearer token, after "Bearer " if it has a colon in it. */
static bool set_credentials(struct http *http, struct error *err)
{
    const char *path = http->destination->credentials_path;
    if (!path)
        return true;
    char line[MAX_CREDENTIALS + 1];
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    size_t length = file ? fread(line, 1, sizeof(line), file) : 0;
    if (!file || ferror(file))
        return fail_errno(err, "cannot read the credentials in %s", path);
    static const char byte_order_mark[3] = {'\xef', '\xbb', '\xbf'};
    if (length <= MAX_CREDENTIALS && length >= sizeof(byte_order_mark) &&
        memcmp(line, byte_order_mark, sizeof(byte_order_mark)) == 0) {
        length -= sizeof(byte_order_mark);
        memmove(line, line + sizeof(byte_order_mark), length);
    }
    bool is_valid = length <= MAX_CREDENTIALS;
    while (length && isspace((unsigned char)line[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++)
        is_valid &= !iscntrl((unsigned char)line[i]);
    if (!is_valid || !length)
        return fail(err, "%s must hold one line, of at most %d bytes: USER:PASSWORD, or a token",
                    path, MAX_CREDENTIALS);
    line[length] = '\0';

    static const char bearer[] = "Bearer ";
    const char *token = strchr(line, ':') ? NULL : line;
    if (text_starts_with(line, bearer))
        token = line + strlen(bearer);
    const char *password = token ? NULL : strchr(line, ':') + 1;
    if (password)
        line[password - line - 1] = '\0';
    http->easy_setopt(http->curl, CURLOPT_HTTPAUTH, token ? CURLAUTH_BEARER : CURLAUTH_BASIC);
    http->easy_setopt(http->curl, CURLOPT_XOAUTH2_BEARER, token);
    http->easy_setopt(http->curl, CURLOPT_USERNAME, token ? NULL : line);
    http->easy_setopt(http->curl, CURLOPT_PASSWORD, password);
    return true;
}

static bool set_file(struct http *http, CURLoption option, const char *path, struct error *err)
{
    if (!path)
        return true;
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file)
        return fail_errno(err, "cannot read %s", path);
    return http->easy_setopt(http->curl, option, path) == CURLE_OK ||
           fail(err, "this libcurl has no TLS");
}

/* Redirects are not followed, so credentials go nowhere but to the URL that was given. */
static bool configure(struct http *http, struct error *err)
{
    const struct destination *destination = http->destination;
    CURL *curl = http->curl = http->easy_init();
    if (!curl)
        return fail(err, "libcurl could not start");
    AUTO_FREE char *type = xasprintf("Content-Type: %s", destination->protocol->content_type);
    http->headers = http->slist_append(NULL, type);
    if (destination->protocol->is_gzipped)
        http->headers = http->slist_append(http->headers, "Content-Encoding: gzip");
    http->headers = http->slist_append(http->headers, "Expect:");
    if (destination->tenant) {
        AUTO_FREE char *header = xasprintf("X-Scope-OrgID: %s", destination->tenant);
        http->headers = http->slist_append(http->headers, header);
    }
    AUTO_FREE char *endpoint = destination_endpoint(destination);
    http->easy_setopt(curl, CURLOPT_URL, endpoint);
    http->easy_setopt(curl, CURLOPT_HTTPHEADER, http->headers);
    http->easy_setopt(curl, CURLOPT_USERAGENT, "rbpf/" RBPF_VERSION);
    http->easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    http->easy_setopt(curl, CURLOPT_TIMEOUT, REQUEST_TIMEOUT_S);
    http->easy_setopt(curl, CURLOPT_ERRORBUFFER, http->failure);
    http->easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_reply);
    http->easy_setopt(curl, CURLOPT_WRITEDATA, http);
    if (destination->ca_path) /* in place of the system's authorities, not beside them */
        http->easy_setopt(curl, CURLOPT_CAPATH, NULL);
    return set_file(http, CURLOPT_CAINFO, destination->ca_path, err) &&
           set_file(http, CURLOPT_SSLCERT, destination->certificate_path, err) &&
           set_credentials(http, err);
}

struct http *http_create(const struct destination *destination, struct error *err)
{
    struct http *http = xcalloc(1, sizeof(*http));
    http->destination = destination;
    if (load_curl(http, err) && configure(http, err))
        return http;
    http_destroy(http);
    return NULL;
}

void http_destroy(struct http *http)
{
    if (http->curl) {
        http->easy_cleanup(http->curl);
        http->slist_free_all(http->headers);
    }
    buffer_deinit(&http->reply);
    free(http);
}

/* These come before the store has seen which service the request is of. */
static bool is_unreachable(CURLcode code)
{
    return code == CURLE_COULDNT_RESOLVE_PROXY || code == CURLE_COULDNT_RESOLVE_HOST ||
           code == CURLE_COULDNT_CONNECT || code == CURLE_SSL_CONNECT_ERROR ||
           code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
           code == CURLE_SSL_CACERT_BADFILE;
}

static enum push_outcome judge_failure(struct http *http, CURLcode code, struct error *why)
{
    long sent = 0;
    http->easy_getinfo(http->curl, CURLINFO_REQUEST_SIZE, &sent);
    fail(why, "%s", http->failure[0] ? http->failure : http->easy_strerror(code));
    return !sent || is_unreachable(code) ? PUSH_UNREACHABLE : PUSH_FAILED;
}

enum push_outcome http_post(struct http *http, const byte_buffer *body, uint64_t *pause_s,
                            struct error *why)
{
    http->failure[0] = '\0';
    http->reply.count = 0;
    if (!set_credentials(http, why))
        return PUSH_UNREACHABLE;
    http->easy_setopt(http->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->count);
    http->easy_setopt(http->curl, CURLOPT_POSTFIELDS, body->items);
    CURLcode code = http->easy_perform(http->curl);
    if (code != CURLE_OK)
        return judge_failure(http, code, why);

    struct response response = {.size = http->reply.count};
    curl_off_t retry_after = 0;
    http->easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &response.status);
    http->easy_getinfo(http->curl, CURLINFO_CONTENT_TYPE, &response.content_type);
    http->easy_getinfo(http->curl, CURLINFO_RETRY_AFTER, &retry_after);
    *pause_s = retry_after > 0 ? (uint64_t)retry_after : 0;
    vec_push(&http->reply, 0);
    response.body = (const char *)http->reply.items;
    response.content_type = response.content_type ?: "";
    return http->destination->protocol->judge(&response, why);
}
