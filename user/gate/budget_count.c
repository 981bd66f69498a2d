#include "gate/budget_count.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define MIN_COUNT 0.01
#define MAX_COUNT 1e18

/* A comma or a space divides only thousands, since 1,5 is one and a half in much of the world. */
static size_t whole_length(const char *text)
{
    size_t length = strspn(text, DIGITS);
    char separator = text[length];
    bool is_free = length && separator == '_';
    if (!is_free &&
        !(length && length <= 3 && *text != '0' && separator && strchr(", ", separator)))
        return length;
    while (text[length] == separator) {
        size_t group = strspn(text + length + 1, DIGITS);
        if (is_free ? !group : group != 3)
            break;
        length += 1 + group;
    }
    return length;
}

/* The power of ten, or -1. */
static int exponent_of(const char *suffix)
{
    static const char *const suffixes[] = {"", "k", "M", "G"};
    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
        if (text_equal(suffix, suffixes[i]))
            return 3 * (int)i;
    return text_equal(suffix, "K") ? 3 : -1;
}

/* strtod() does the scaling, since 1.1 * 1000 is above 1100, which would then keep 1.1k. */
static double value_of(const char *text, size_t length, int exponent)
{
    AUTO_FREE char *number = xasprintf("%.*se%d", (int)length, text, exponent);
    char *end = number;
    for (const char *next = number; *next; next++)
        if (!strchr(", _", *next))
            *end++ = *next;
    *end = '\0';
    return strtod(number, NULL);
}

bool budget_parse_count(const char *text, double *count, struct error *err)
{
    size_t whole = whole_length(text);
    size_t decimals = text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;
    size_t length = whole + (decimals ? 1 + decimals : 0);
    const char *suffix = text + length + strspn(text + length, " \t");
    int exponent = exponent_of(suffix);
    if (length && text_equal(suffix, "m"))
        return fail(err, "'%.200s' reads as minutes. The limit is a count, and a million is M",
                    text);
    if (!length || exponent < 0)
        return fail(err, "'%.200s' is not a count, such as 20, 1.5k, 2M or 2,000,000", text);
    if (!exponent && decimals == 3 && whole && whole <= 3 && *text != '0')
        return fail(err, "'%s' may be thousands or a fraction. Drop the point, or add a 0", text);
    *count = value_of(text, length, exponent);
    if (*count < MIN_COUNT)
        return fail(err, "the limit '%.200s' is too low. To allow none, write '< 1'", text);
    return *count <= MAX_COUNT || fail(err, "the limit '%.200s' is too high", text);
}
