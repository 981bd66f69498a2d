#include "naming/values.h"

#include <string.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"

bool findings_next(struct findings *findings, struct finding *finding)
{
    *finding = (struct finding){0};
    while ((size_t)(findings->end - findings->next) >= sizeof(struct context_value)) {
        const struct context_value *value = (const void *)findings->next;
        size_t size = context_value_size(value->length);
        if (size > (size_t)(findings->end - findings->next) ||
            value->rule >= findings->set->rules.count)
            return false;
        findings->next += size;
        if (value->kind == VALUE_MARKER_UNREADABLE) {
            findings->may_lack_marker = true;
            continue;
        }
        if (value->kind == VALUE_END) {
            finding->meaning = &findings->set->meanings[value->rule];
            finding->run = value->number;
            return true;
        }
        if (finding->part_count < ARRAY_SIZE(finding->parts))
            finding->parts[finding->part_count++] = value;
        finding->hash = hash_bytes(finding->hash, value, sizeof(*value) + value->length);
    }
    return false;
}

/* Leaves out a last character of which only the beginning was copied. */
static int whole_characters(const char *text, int length)
{
    char tail[5] = {0};
    uint32_t codepoint;
    for (int back = 1; back <= 3 && back <= length; back++) {
        memcpy(tail, text + length - back, (size_t)back);
        if ((unsigned char)tail[0] >= 0xc0)
            return utf8_decode(tail, &codepoint) ? length : length - back;
    }
    return length;
}

char *value_text(const struct context_value *value)
{
    const char *bytes = value_bytes(value);
    switch (value->kind) {
    case VALUE_TEXT:
        return xstrndup(bytes, value->length);
    case VALUE_CUT_TEXT:
        return xasprintf("%.*s...", whole_characters(bytes, (int)value->length), bytes);
    case VALUE_INTEGER:
        return xasprintf("%lld", (long long)value->number);
    default:
        return xstrdup(value->kind == VALUE_TRUE ? "true" : "[object]");
    }
}
