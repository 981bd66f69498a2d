#include "process/declared_name.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* The first that gives a name wins. */
enum source {
    OTEL_NAME,
    OTEL_ATTRIBUTES,
    DATADOG_NAME,
    SOURCE_COUNT,
};

static const char *const variables[SOURCE_COUNT] = {
    [OTEL_NAME] = "OTEL_SERVICE_NAME",
    [OTEL_ATTRIBUTES] = "OTEL_RESOURCE_ATTRIBUTES",
    [DATADOG_NAME] = "DD_SERVICE",
};

static char *trim(char *text)
{
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static bool percent_decode(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        *to = *from;
        if (*from == '%') {
            if (!isxdigit((unsigned char)from[1]) || !isxdigit((unsigned char)from[2]))
                return false;
            *to = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        }
        if (!*to++)
            return false;
    }
    *to = '\0';
    return true;
}

/* OpenTelemetry discards the whole variable if any part of it is malformed. */
char *service_name_in_attributes(const char *attributes)
{
    AUTO_FREE char *pairs = xstrdup(attributes);
    const char *name = "";
    for (char *rest = pairs; rest;) {
        char *value = strsep(&rest, ",");
        char *key = trim(strsep(&value, "="));
        if (!*key && !value)
            continue;
        value = value ? trim(value) : NULL;
        if (!value || !percent_decode(key) || !percent_decode(value))
            return NULL;
        if (text_equal(key, "service.name"))
            name = value;
    }
    return *name ? xstrdup(name) : NULL;
}

static char *name_in(enum source source, char *value)
{
    AUTO_FREE char *attribute =
        value && source == OTEL_ATTRIBUTES ? service_name_in_attributes(value) : NULL;
    char *given = source == OTEL_ATTRIBUTES ? attribute : value;
    const char *name = given ? trim(given) : "";
    return *name ? xstrndup(name, DECLARED_NAME_MAX_BYTES) : NULL;
}

bool declared_name_update(struct declared_name *declared, const struct memory *memory)
{
    char *values[SOURCE_COUNT];
    if (!environment_read(&declared->environment, memory, variables, SOURCE_COUNT, values))
        return false;
    bool changed = false;
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        AUTO_FREE char *value = values[source];
        char *name = !declared->name || source <= declared->source ? name_in(source, value) : NULL;
        if (!name)
            continue;
        changed = !text_equal(name, declared->name);
        free(declared->name);
        declared->name = name;
        declared->source = source;
    }
    return changed;
}
