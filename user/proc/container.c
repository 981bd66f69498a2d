#include "proc/container.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define HEX_DIGITS "0123456789abcdef"
#define ID_LENGTH 64
#define UID_LENGTH 36
#define STATIC_POD_UID_LENGTH 32

static bool cut_suffix(char *name, const char *suffix)
{
    bool has = text_ends_with(name, suffix);
    if (has)
        name[strlen(name) - strlen(suffix)] = '\0';
    return has;
}

/* "ID" under the cgroupfs driver; "RUNTIME-ID" under systemd's; "SLICE:RUNTIME:ID" under a mix. */
static const char *runtime_id(const char *name)
{
    size_t length = strlen(name);
    /* conmon watches a container from outside. */
    if (length < ID_LENGTH || strstr(name, "-conmon-"))
        return NULL;
    const char *id = name + length - ID_LENGTH;
    bool stands_apart = id == name || id[-1] == '-' || id[-1] == ':';
    return stands_apart && strspn(id, HEX_DIGITS) == ID_LENGTH ? id : NULL;
}

/* "podUID", or "kubepods-CLASS-podUID" with underscores for dashes, which systemd reserves. */
static void take_pod(struct container *container, const char *name)
{
    const char *mark = text_starts_with(name, "pod") ? name : strstr(name, "-pod");
    if (!mark)
        return;
    const char *uid = strchr(mark, 'd') + 1;
    size_t length = strspn(uid, HEX_DIGITS "-_");
    if (length != UID_LENGTH && length != STATIC_POD_UID_LENGTH)
        return;
    for (size_t i = 0; i < length; i++)
        container->pod[i] = (char)(uid[i] == '_' ? '-' : uid[i]);
    container->pod[length] = '\0';
}

/* systemd writes a dash within a name as \x2d. */
static void copy_unescaped(char *to, size_t size, const char *name)
{
    static const char dash[] = "\\x2d";
    size_t length = 0;
    while (*name && length + 1 < size) {
        bool escaped = text_starts_with(name, dash);
        to[length++] = (char)(escaped ? '-' : *name);
        name += escaped ? strlen(dash) : 1;
    }
    to[length] = '\0';
}

static const char *after_prefix(const char *name, const char *prefix)
{
    return text_starts_with(name, prefix) ? name + strlen(prefix) : NULL;
}

static void take_name(struct container *container, const char *parent, char *name)
{
    bool is_scope = cut_suffix(name, ".scope");
    bool is_service = cut_suffix(name, ".service");
    const char *id = runtime_id(name) ?: after_prefix(name, "lxc.payload.");
    if (!id && is_scope)
        id = after_prefix(name, "machine-");
    if (!id && is_service)
        id = after_prefix(name, "systemd-nspawn@");
    if (!id && text_equal(parent, "lxc"))
        id = name;

    take_pod(container, name);
    if (id) {
        copy_unescaped(container->id, sizeof(container->id), id);
        container->unit[0] = '\0'; /* a service above it is the runtime's */
    } else if (is_service && !text_starts_with(name, "user@")) {
        copy_unescaped(container->unit, sizeof(container->unit), name);
    }
}

struct container container_of(const char *cgroup)
{
    struct container container = {0};
    AUTO_FREE char *path = xstrdup(cgroup ?: "");
    const char *parent = NULL;
    for (char *rest = path; rest;) {
        char *name = strsep(&rest, "/");
        take_name(&container, parent, name);
        parent = name;
    }
    return container;
}

bool container_is_of_image(const char *id)
{
    return id && runtime_id(id) == id;
}
