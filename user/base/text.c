#include "base/text.h"

#include <stdarg.h>
#include <string.h>

#include "base/alloc.h"

size_t utf8_decode(const char *text, uint32_t *codepoint)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *codepoint = bytes[0];
    if (bytes[0] < 0x80)
        return bytes[0] ? 1 : 0;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;

    size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *codepoint = value;
    return length;
}

bool is_unprintable(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069) || c == 0xfffe || c == 0xffff;
}

static char *escape(const char *text, bool printable)
{
    char *copy = xmalloc(4 * strlen(text) + 1);
    char *end = copy;
    while (*text) {
        uint32_t codepoint;
        size_t length = utf8_decode(text, &codepoint);
        if (length && !(printable && is_unprintable(codepoint))) {
            while (length--)
                *end++ = *text++;
        } else {
            end += snprintf(end, sizeof("\\xFF"), "\\x%02X", (unsigned char)*text++);
        }
    }
    *end = '\0';
    return xreallocarray(copy, (size_t)(end - copy) + 1, 1);
}

char *text_valid(const char *text)
{
    return escape(text, false);
}

char *text_printable(const char *text)
{
    return escape(text, true);
}

void text_print(FILE *out, const char *text)
{
    AUTO_FREE char *printable = text_printable(text);
    fputs(printable, out);
}

/* The large blocks of East Asian scripts and emoji. wcwidth() would need the user's locale. */
static bool is_wide(uint32_t c)
{
    return (c >= 0x2e80 && c <= 0xd7a3) || (c >= 0xff01 && c <= 0xff60) ||
           (c >= 0x1f300 && c <= 0x3ffff);
}

size_t text_width(const char *text)
{
    size_t width = 0;
    while (*text) {
        uint32_t codepoint;
        size_t length = utf8_decode(text, &codepoint);
        width += is_wide(codepoint) ? 2 : 1;
        text += length ? length : 1;
    }
    return width;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_is_among(const char *word, const char *list)
{
    for (size_t length; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (strncmp(word, list, length) == 0 && !word[length])
            return true;
    }
    return false;
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

void message(const char *format, ...)
{
    char text[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    AUTO_FREE char *printable = text_printable(text);
    fprintf(stderr, "rbpf: %s\n", printable);
}

char *text_shell_word(const char *text)
{
    static const char safe[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%";
    if (*text && !text[strspn(text, safe)])
        return xstrdup(text);
    char *word = xmalloc(4 * strlen(text) + 3);
    char *end = stpcpy(word, "'");
    for (; *text; text++)
        end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
    memcpy(end, "'", 2);
    return word;
}
