#include "base/moment.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"

#define LATEST_SECOND (1LL << 33)

/* Sets `fraction_ns` to what follows the seconds, as the .25 of 14:00:01.25. */
static const char *parse_time_of_day(const char *text, struct tm *parts, uint64_t *fraction_ns)
{
    const char *rest = strptime(text, "%H:%M:%S", parts);
    *fraction_ns = 0;
    if (!rest)
        return strptime(text, "%H:%M", parts);
    if (rest[0] != '.' || !isdigit((unsigned char)rest[1]))
        return rest;
    uint64_t unit = NS_PER_S;
    for (rest++; isdigit((unsigned char)*rest); rest++)
        *fraction_ns += (unit /= 10) * (uint64_t)(*rest - '0');
    return rest;
}

/* `zone` is what follows the time. Returns -1 if it is no zone, or there is no such date. */
static time_t to_seconds(struct tm parts, const char *zone)
{
    int day = parts.tm_mday;
    parts.tm_isdst = -1;
    time_t seconds;
    if (*zone) {
        struct tm offset = {0};
        const char *rest = strptime(zone, "%z", &offset);
        seconds = rest && !*rest ? timegm(&parts) - offset.tm_gmtoff : -1;
    } else {
        seconds = mktime(&parts);
    }
    return parts.tm_mday == day ? seconds : -1;
}

static time_t parse_dated(const char *text, uint64_t *fraction_ns)
{
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    if (rest && (*rest == ' ' || *rest == 'T'))
        rest = parse_time_of_day(rest + 1, &parts, fraction_ns);
    return rest ? to_seconds(parts, rest) : -1;
}

/* In another zone the last occurrence may lie on the local tomorrow. */
static time_t parse_undated(const char *text, time_t now, uint64_t *fraction_ns)
{
    for (int days_back = -1; days_back <= 2; days_back++) {
        struct tm parts;
        localtime_r(&now, &parts);
        parts = (struct tm){.tm_year = parts.tm_year,
                            .tm_mon = parts.tm_mon,
                            .tm_mday = parts.tm_mday - days_back,
                            .tm_hour = 12};
        timegm(&parts);
        const char *rest = parse_time_of_day(text, &parts, fraction_ns);
        time_t seconds = rest ? to_seconds(parts, rest) : -1;
        if (seconds <= now)
            return seconds;
    }
    return -1;
}

bool parse_moment(const char *text, uint64_t now_ns, uint64_t *unix_ns, bool *time_of_day,
                  struct error *err)
{
    uint64_t number;
    *time_of_day = false;
    if (*text && isalpha((unsigned char)text[strlen(text) - 1]) &&
        parse_duration(text, &number, err) && number < now_ns) {
        *unix_ns = now_ns - number;
        return true;
    }
    uint64_t fraction_ns = 0;
    time_t seconds = parse_dated(text, &fraction_ns);
    if (text[0] == '@' && parse_number(text + 1, 1, LATEST_SECOND, &number, err))
        seconds = (time_t)number;
    if (seconds < 0) {
        seconds = parse_undated(text, (time_t)(now_ns / NS_PER_S), &fraction_ns);
        *time_of_day = true;
    }
    *unix_ns = (uint64_t)seconds * NS_PER_S + fraction_ns;
    return (seconds > 0 && seconds <= LATEST_SECOND) ||
           fail(err, "'%s' is not a time such as 14:00, '2025-03-01 14:00' or 10m (ago)", text);
}
