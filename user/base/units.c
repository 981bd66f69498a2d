#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"

#define DIGITS "0123456789"

struct unit {
    const char *suffix;
    uint64_t scale;
};

/* strtod() alone would also take signs, exponents, hexadecimal and "inf". */
static bool parse_scaled(const char *text, const struct unit *units, size_t count, uint64_t *value)
{
    size_t length = strspn(text, DIGITS);
    if (text[length] == '.')
        length += 1 + strspn(text + length + 1, DIGITS);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(text + length, units[i].suffix) != 0)
            continue;
        double scaled = strtod(text, NULL) * (double)units[i].scale + 0.5;
        if (scaled < 1 || scaled > 0x1p62)
            return false;
        *value = (uint64_t)scaled;
        return true;
    }
    return false;
}

bool parse_duration(const char *text, uint64_t *ns, struct error *err)
{
    static const struct unit units[] = {
        {"", NS_PER_S},       {"ms", NS_PER_MS},      {"s", NS_PER_S},
        {"m", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S}, {"d", 86400 * NS_PER_S},
    };
    return parse_scaled(text, units, ARRAY_SIZE(units), ns) ||
           fail(err, "'%s' is not a time above zero, such as 30, 30s, 500ms or 5m", text);
}

bool parse_size(const char *text, uint64_t *bytes, struct error *err)
{
    static const struct unit units[] = {
        {"", 1},
        {"B", 1},
        {"k", 1ULL << 10},
        {"kB", 1ULL << 10},
        {"K", 1ULL << 10},
        {"KB", 1ULL << 10},
        {"KiB", 1ULL << 10},
        {"M", 1ULL << 20},
        {"MB", 1ULL << 20},
        {"MiB", 1ULL << 20},
        {"G", 1ULL << 30},
        {"GB", 1ULL << 30},
        {"GiB", 1ULL << 30},
        {"T", 1ULL << 40},
        {"TB", 1ULL << 40},
        {"TiB", 1ULL << 40},
    };
    return parse_scaled(text, units, ARRAY_SIZE(units), bytes) ||
           fail(err, "'%s' is not a size above zero, such as 64K, 500M or 2G", text);
}

bool parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value, struct error *err)
{
    errno = 0;
    uint64_t number = strtoull(text, NULL, 10);
    if (!*text || text[strspn(text, DIGITS)] || errno || number < min || number > max)
        return fail(err, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text, min, max);
    *value = number;
    return true;
}

/* Three significant digits. */
static struct formatted format_scaled(uint64_t ns, uint64_t scale, const char *unit)
{
    struct formatted result;
    double value = (double)ns / (double)scale;
    int decimals = (value < 9.995) + (value < 99.95);
    snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, value, unit);
    return result;
}

bool parse_percent(const char *text, double max, double *percent, struct error *err)
{
    char *end;
    *percent = strtod(text, &end);
    return (end == text + strspn(text, "0123456789.") && *percent > 0 && *percent <= max &&
            (!*end || strcmp(end, "%") == 0)) ||
           fail(err, "'%s' is not a percentage above 0 and up to %g", text, max);
}

struct formatted format_duration(uint64_t ns)
{
    if (ns == 0)
        return (struct formatted){"0 s"};
    if (ns < NS_PER_MS - NS_PER_US / 2)
        return format_scaled(ns, NS_PER_US, "us");
    if (ns < NS_PER_S - NS_PER_MS / 2)
        return format_scaled(ns, NS_PER_MS, "ms");
    if (ns < 120 * NS_PER_S)
        return format_scaled(ns, NS_PER_S, "s");

    struct formatted result;
    uint64_t seconds = (ns / (NS_PER_S / 2) + 1) / 2;
    bool hours = seconds >= 3600;
    uint64_t small = hours ? (seconds + 30) / 60 : seconds;
    snprintf(result.text, sizeof(result.text), "%" PRIu64 "%c %02u%c", small / 60,
             hours ? 'h' : 'm', (unsigned)(small % 60), hours ? 'm' : 's');
    return result;
}

struct formatted format_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
    struct formatted result = {0};
    char *end = result.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return result;
}
