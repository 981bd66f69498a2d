#include "profile/intern.h"

#include <string.h>

#define ESCAPED_NUL "\\x00"

void strings_init(struct strings *strings)
{
    *strings = (struct strings){0};
    vec_push(&strings->texts, NULL);
}

void strings_deinit(struct strings *strings)
{
    vec_for_each (text, &strings->texts)
        free(*text);
    vec_deinit(&strings->texts);
    map_deinit(&strings->index);
}

/* When two values have one hash, the later takes the next free key. */
static uint32_t intern_text(struct strings *strings, const char *text, size_t size)
{
    uint64_t key = hash_bytes(0, text, size);
    uint32_t id;
    for (; (id = (uint32_t)map_get_number(&strings->index, key)); key++) {
        const char *known = strings->texts.items[id];
        if (strncmp(known, text, size) == 0 && !known[size])
            return id;
    }
    id = (uint32_t)strings->texts.count;
    vec_push(&strings->texts, xstrndup(text, size));
    map_put_number(&strings->index, key, id);
    strings->bytes += size + 1;
    return id;
}

char *string_within(const char *text, size_t limit)
{
    char *copy = xstrndup(text, limit);
    if (strnlen(text, limit + 1) > limit)
        memcpy(copy + limit - strlen(MARKER_TRUNCATED), MARKER_TRUNCATED, sizeof(MARKER_TRUNCATED));
    return copy;
}

bool string_is_too_long(const void *bytes, size_t size)
{
    if (size <= STRING_MAX_SIZE / strlen(ESCAPED_NUL))
        return false;
    size_t escaped_size = 0;
    for (size_t i = 0; i < size && escaped_size <= STRING_MAX_SIZE; i++)
        escaped_size += ((const char *)bytes)[i] ? 1 : strlen(ESCAPED_NUL);
    return escaped_size > STRING_MAX_SIZE;
}

uint32_t strings_intern(struct strings *strings, const void *bytes, size_t size)
{
    const char *text = size ? bytes : "";
    if (size <= STRING_MAX_SIZE && !memchr(text, '\0', size))
        return intern_text(strings, text, size);

    size = size <= STRING_MAX_SIZE ? size : STRING_MAX_SIZE + 1;
    AUTO_FREE char *escaped = xcalloc(size + 1, strlen(ESCAPED_NUL));
    char *end = escaped;
    for (size_t i = 0; i < size; i++) {
        if (text[i])
            *end++ = text[i];
        else
            end = stpcpy(end, ESCAPED_NUL);
    }
    AUTO_FREE char *kept = string_within(escaped, STRING_MAX_SIZE);
    return intern_text(strings, kept, strlen(kept));
}

uint32_t intern_record(struct map *index, const void *records, const void *record, size_t size,
                       uint32_t next_id)
{
    uint64_t key = hash_bytes(0, record, size);
    for (uint32_t id; (id = (uint32_t)map_get_number(index, key)); key++)
        if (memcmp((const char *)records + id * size, record, size) == 0)
            return id;
    map_put_number(index, key, next_id);
    return next_id;
}
