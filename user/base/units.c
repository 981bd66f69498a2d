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
static size_t number_length(const char *text)
{
    size_t length = strspn(text, DIGITS);
    return text[length] == '.' ? length + 1 + strspn(text + length + 1, DIGITS) : length;
}

static bool round_amount(double amount, uint64_t *value)
{
    if (amount < 0.5 || amount > 0x1p62)
        return false;
    *value = (uint64_t)(amount + 0.5);
    return true;
}

static bool parse_scaled(const char *text, const struct unit *units, size_t count, uint64_t *value)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(text + number_length(text), units[i].suffix) == 0)
            return round_amount(strtod(text, NULL) * (double)units[i].scale, value);
    return false;
}

/* From the largest to the smallest. Microseconds may be written with either of Unicode's mus. */
static const struct unit time_units[] = {
    {"d", 86400 * NS_PER_S}, {"h", 3600 * NS_PER_S}, {"m", 60 * NS_PER_S},
    {"s", NS_PER_S},         {"", NS_PER_S},         {"ms", NS_PER_MS},
    {"us", NS_PER_US},       {"\u00b5s", NS_PER_US}, {"\u03bcs", NS_PER_US},
};

bool parse_duration(const char *text, uint64_t *ns, struct error *err)
{
    return parse_scaled(text, time_units, ARRAY_SIZE(time_units), ns) ||
           fail(err, "'%s' is not a time above zero, such as 30, 30s, 500ms or 5m", text);
}

/* Adds up terms such as "2m" and "05 s", each in a smaller unit than the last. 0 if it cannot. */
static double sum_of_terms(const char *text)
{
    const struct unit *unit = time_units, *end = time_units + ARRAY_SIZE(time_units);
    double sum = 0;
    for (; *text; unit++) {
        size_t digits = number_length(text);
        const char *suffix = text + digits + strspn(text + digits, " ");
        size_t length = strcspn(suffix, DIGITS " ");
        while (unit < end &&
               (strlen(unit->suffix) != length || strncmp(suffix, unit->suffix, length) != 0))
            unit++;
        if (!digits || !length || unit == end)
            return 0;
        sum += strtod(text, NULL) * (double)unit->scale;
        text = suffix + length + strspn(suffix + length, " ");
    }
    return sum;
}

bool parse_formatted_duration(const char *text, uint64_t *ns, struct error *err)
{
    return round_amount(sum_of_terms(text), ns) ||
           fail(err, "'%s' is not a time above zero, such as 30 ms, 1.5s or 2m 05s", text);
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
            (!*end || strcmp(end + strspn(end, " "), "%") == 0)) ||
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

struct formatted format_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double size = (double)bytes;
    size_t unit = 0;
    while (size >= 999.5) {
        size /= 1024;
        unit++;
    }
    struct formatted text;
    snprintf(text.text, sizeof(text.text), "%.3g %s", size, units[unit]);
    return text;
}

struct formatted format_short_count(uint64_t count)
{
    struct formatted text = format_count(count);
    if (count >= 1000000)
        snprintf(text.text, sizeof(text.text), "%.1f %s",
                 (double)count / (count < 1000000000 ? 1e6 : 1e9), count < 1000000000 ? "M" : "G");
    return text;
}
