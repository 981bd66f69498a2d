#include "analysis/origin.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define REVISION_LENGTH 12

/* The length of NAME in the folder NAME-1.2.3, NAME-1.2.3-PLATFORM or NAME-REVISION; else 0. */
static size_t gem_name_length(const char *folder)
{
    size_t length = strcspn(folder, "/");
    for (size_t i = 1; folder[length] && i < length; i++) {
        if (folder[i] != '-')
            continue;
        const char *rest = folder + i + 1;
        size_t digits = strspn(rest, "0123456789");
        if ((digits && (rest[digits] == '.' || rest[digits] == '/')) ||
            (strspn(rest, "0123456789abcdef") == REVISION_LENGTH && rest[REVISION_LENGTH] == '/'))
            return i;
    }
    return 0;
}

/* Each returns the path from the start of the folder that it looks for, or NULL. */
static const char *find_gem(const char *path)
{
    const char *last = NULL;
    for (const char *at = path; (at = strstr(at, "gems/")); at++)
        if ((at == path || at[-1] == '/') && gem_name_length(at + strlen("gems/")))
            last = at + strlen("gems/");
    return last;
}

static const char *find_stdlib(const char *path)
{
    for (const char *at = path; (at = strstr(at, "/ruby/")); at++) {
        const char *version = at + strlen("/ruby/");
        size_t length = strcspn(version, "/");
        /* Version managers put Ruby itself in ruby/VERSION, and its library further down. */
        if (isdigit((unsigned char)version[0]) && memchr(version, '.', length) &&
            !strstr(version, "/lib/ruby/"))
            return at + 1;
    }
    return NULL;
}

/* Debian installs many gems, and RubyGems installs its own updates, with no folder of their own. */
static const char *find_vendored(const char *path)
{
    const char *at = strstr(path, "/vendor_ruby/") ?: strstr(path, "/site_ruby/");
    if (!at)
        return NULL;
    at = strchr(at + 1, '/') + 1;
    return isdigit((unsigned char)*at) && strchr(at, '/') ? strchr(at, '/') + 1 : at;
}

struct origin origin_of(const char *path)
{
    struct origin origin = {.kind = ORIGIN_APPLICATION, .short_path = path};
    const char *found;
    if (text_starts_with(path, "<internal:"))
        origin.kind = ORIGIN_CORE;
    else if ((found = find_gem(path)))
        origin = (struct origin){ORIGIN_GEM, found, found, gem_name_length(found)};
    else if (text_ends_with(path, ".gemspec") && (found = strstr(path, "/specifications/")))
        origin = (struct origin){ORIGIN_GEM, found + 1, "rubygems", strlen("rubygems")};
    else if ((found = find_vendored(path)))
        origin = (struct origin){ORIGIN_GEM, found, found, strcspn(found, "/.")};
    else if ((found = find_stdlib(path)))
        origin = (struct origin){.kind = ORIGIN_STDLIB, .short_path = found};
    /* "(eval at PATH:LINE)" belongs with PATH, but cannot be cut. */
    if (path[0] == '(')
        origin.short_path = path;
    return origin;
}
