#include "agent/destination.h"

#include "base/text.h"

/* The first is the default. */
static const struct protocol *const protocols[] = {&pyroscope_protocol, &parca_protocol,
                                                   &otlp_protocol};

bool destination_set_protocol(struct destination *destination, const char *name, struct error *err)
{
    for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
        if (text_equal(name, protocols[i]->name))
            destination->protocol = protocols[i];
    return destination->protocol ||
           fail(err, "--store must be pyroscope, parca or otlp, not '%s'", name);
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
        if (text_ends_with(destination->url, protocols[i]->path))
            destination->protocol = protocols[i];
    if (!destination->protocol)
        destination->protocol = protocols[0];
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
