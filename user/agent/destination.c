#include "agent/destination.h"

#include <ctype.h>

#include "base/text.h"
#include "export/json_writer.h"

struct protocol {
    const char *name;
    const char *path;
    bool nests_labels;
};

/*
 * Pyroscope's push.v1.PushRequest and Parca's profilestore.v1alpha1.WriteRawRequest, in protobuf's
 * JSON form, differ only in that Parca keeps a series' labels in a message of their own.
 */
static const struct protocol protocols[] = {
    {"pyroscope", "/push.v1.PusherService/Push", false},
    {"parca", "/api/profiles/writeraw", true},
};

bool destination_set_protocol(struct destination *destination, const char *name, struct error *err)
{
    for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
        if (text_equal(name, protocols[i].name))
            destination->protocol = &protocols[i];
    return destination->protocol || fail(err, "--store must be pyroscope or parca, not '%s'", name);
}

const char *series_label_value(const series_labels *labels, const char *name)
{
    vec_for_each (label, labels)
        if (text_equal(label->name, name))
            return label->value;
    return NULL;
}

/* Names that begin with two underscores are the stores' own. */
char *series_label_name(const char *name)
{
    char *valid =
        xasprintf("%s%.*s", isalpha((unsigned char)*name) ? "" : "label_", MAX_LABEL_BYTES, name);
    for (char *c = valid; *c; c++)
        if (!isascii(*c) || !isalnum((unsigned char)*c))
            *c = '_';
    return valid;
}

static bool check_value(const char *flag, const char *value, struct error *err)
{
    AUTO_FREE char *printable = value ? text_printable(value) : NULL;
    return !value || (*value && strlen(value) <= MAX_LABEL_BYTES && text_equal(value, printable)) ||
           fail(err, "%s takes from 1 to %d bytes of printable text", flag, MAX_LABEL_BYTES);
}

bool destination_add_label(struct destination *destination, char *text, struct error *err)
{
    const char *name = strsep(&text, "=");
    AUTO_FREE char *valid = series_label_name(name);
    if (!text || !text_equal(name, valid))
        return fail(err, "--push-label takes NAME=VALUE, where NAME is a letter followed by "
                         "letters, digits and underscores");
    if (text_equal(name, "service_name"))
        return fail(err, "give the service's name with --service");
    if (text_equal(name, "state") || series_label_value(&destination->labels, name))
        return fail(err, "--push-label: there is a label named %s already", name);
    if (destination->labels.count == MAX_GIVEN_LABELS)
        return fail(err, "--push-label may be given at most %d times", MAX_GIVEN_LABELS);
    vec_push(&destination->labels, (struct series_label){name, text});
    return check_value("--push-label", text, err);
}

static bool check_url(const char *url, struct error *err)
{
    if (!text_starts_with(url, "http://") && !text_starts_with(url, "https://"))
        return fail(err, "--push takes a URL that begins with http:// or https://");
    const char *host = strstr(url, "//") + 2;
    size_t host_length = strcspn(host, "/");
    if (memchr(host, '@', host_length))
        return fail(err, "any user can read a password in the URL. Use --push-auth FILE");
    return (host_length && !strpbrk(url, "?# ")) ||
           fail(err, "the URL of --push needs a host, and may have no query, fragment or space");
}

bool destination_complete(struct destination *destination, struct error *err)
{
    if (!destination->url)
        return !(destination->protocol || destination->service || destination->tenant ||
                 destination->credentials_path || destination->ca_path ||
                 destination->certificate_path || destination->labels.count) ||
               fail(err, "--store, --service and the --push-... options need --push URL");
    for (size_t i = 0; !destination->protocol && i < ARRAY_SIZE(protocols); i++)
        if (text_ends_with(destination->url, protocols[i].path))
            destination->protocol = &protocols[i];
    if (!destination->protocol)
        destination->protocol = &protocols[0];
    return check_url(destination->url, err) &&
           check_value("--service", destination->service, err) &&
           check_value("--push-tenant", destination->tenant, err);
}

void destination_deinit(struct destination *destination)
{
    vec_deinit(&destination->labels);
}

char *destination_endpoint(const struct destination *destination)
{
    const char *url = destination->url, *path = destination->protocol->path;
    return xasprintf("%s%s", url, text_ends_with(url, path) ? "" : path + text_ends_with(url, "/"));
}

static char *base64(const byte_buffer *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = xmalloc(bytes->count / 3 * 4 + 5), *end = text;
    for (size_t at = 0; at < bytes->count; at += 3) {
        size_t left = bytes->count - at;
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < left ? bytes->items[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            *end++ = (char)(i <= left ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    *end = '\0';
    return text;
}

static void put_labels(struct json *json, const series_labels *labels, bool nested)
{
    if (nested)
        json_open(json, "labels", '{');
    json_open(json, "labels", '[');
    vec_for_each (label, labels) {
        json_open(json, NULL, '{');
        json_text(json, "name", label->name);
        json_text(json, "value", label->value);
        json_close(json, '}');
    }
    json_close(json, ']');
    if (nested)
        json_close(json, '}');
}

char *destination_request(const struct destination *destination, const series_labels *labels,
                          const byte_buffer *pprof)
{
    char *text;
    size_t size;
    struct json json = {.out = open_memstream(&text, &size)};
    if (!json.out)
        out_of_memory();
    AUTO_FREE char *encoded = base64(pprof);
    json_open(&json, NULL, '{');
    json_open(&json, "series", '[');
    json_open(&json, NULL, '{');
    put_labels(&json, labels, destination->protocol->nests_labels);
    json_open(&json, "samples", '[');
    json_open(&json, NULL, '{');
    json_text(&json, "rawProfile", encoded);
    for (const char *bracket = "}]}]}"; *bracket; bracket++)
        json_close(&json, *bracket);
    if (fclose(json.out) != 0)
        out_of_memory();
    return text;
}
