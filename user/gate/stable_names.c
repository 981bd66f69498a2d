#include "gate/stable_names.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define MIN_ADDRESS_DIGITS 12

/* That of ":0x00007f0123456789", as in the name of an anonymous class; else 0. */
static size_t address_length(const char *text)
{
    size_t digits = text_starts_with(text, ":0x") ? strspn(text + 3, "0123456789abcdef") : 0;
    return digits >= MIN_ADDRESS_DIGITS ? 3 + digits : 0;
}

char *stable_name(const char *name)
{
    char *copy = xstrdup(name), *end = copy;
    for (const char *next = name; *next;) {
        size_t address = address_length(next);
        if (!address)
            *end++ = *next;
        next += address ?: 1;
    }
    *end = '\0';
    /* Other profilers name an anonymous class, such as that of Rails' views. Ruby and rbpf do not.
     */
    static const char *const owners[] = {"#<Class>#", "#<Module>#"};
    for (size_t i = 0; i < ARRAY_SIZE(owners); i++)
        if (text_starts_with(copy, owners[i]))
            memmove(copy, copy + strlen(owners[i]), strlen(copy + strlen(owners[i])) + 1);
    return copy;
}

const char *enclosing_method(const char *name)
{
    static const char *const openings[] = {"block in ", "block (", "rescue in ", "ensure in "};
    for (size_t i = 0; i < ARRAY_SIZE(openings);) {
        const char *joint = text_starts_with(name, openings[i]) ? strstr(name, " in ") : NULL;
        name = joint ? joint + strlen(" in ") : name;
        i = joint ? 0 : i + 1;
    }
    return name;
}

/* A name with its class in it is enough. Others, such as <top (required)>, take the file's too. */
uint64_t method_identity(const char *name, const struct site *site)
{
    bool is_unique = strpbrk(name, "#.") || text_ends_with(name, "<main>");
    const char *file = is_unique || site->kind != FRAME_RUBY ? "" : basename(site->file ?: "");
    return hash_bytes(hash_bytes(0, name, strlen(name)), file, strlen(file));
}
