#include "base/text.h"

#include <criterion/criterion.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/moment.h"
#include "base/units.h"

Test(text, what_is_not_printable_utf8_is_escaped)
{
    static const char *const cases[][2] = {
        {"caf\xc3\xa9 \xf0\x9f\x8e\x89", "caf\xc3\xa9 \xf0\x9f\x8e\x89"},
        {"\x1b[2J\n", "\\x1B[2J\\x0A"},
        {"\xc2\x9b", "\\xC2\\x9B"},                   /* a C1 control */
        {"\xc0\xaf", "\\xC0\\xAF"},                   /* overlong */
        {"\xed\xa0\x80", "\\xED\\xA0\\x80"},          /* a surrogate */
        {"\xf4\x90\x80\x80", "\\xF4\\x90\\x80\\x80"}, /* past U+10FFFF */
        {"a\xe2\x82", "a\\xE2\\x82"},                 /* cut off */
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *printable = text_printable(cases[i][0]);
        cr_expect_str_eq(printable, cases[i][1]);
    }
}

Test(units, times_and_sizes_are_parsed)
{
    struct error err;
    uint64_t value;
    cr_expect(parse_duration("30", &value, &err) && value == 30 * NS_PER_S);
    cr_expect(parse_duration("500ms", &value, &err) && value == 500 * NS_PER_MS);
    cr_expect(parse_duration("1.5m", &value, &err) && value == 90 * NS_PER_S);
    cr_expect(parse_size("1.5GiB", &value, &err) && value == 3ULL << 29);
    static const char *const wrong[] = {"",    "0",   "-1",   "s",   ".",
                                        "1e3", "inf", "0x10", "5 s", "999999999999999999999"};
    for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
        cr_expect(!parse_duration(wrong[i], &value, &err) && !parse_size(wrong[i], &value, &err),
                  "%s", wrong[i]);
}

Test(units, every_time_that_is_printed_is_read_back)
{
    struct error err;
    uint64_t read;
    for (uint64_t ns = 10; ns < 400000 * NS_PER_S; ns += ns / 9) {
        struct formatted printed = format_duration(ns);
        cr_assert(parse_formatted_duration(printed.text, &read, &err), "%s", err.message);
        cr_assert_str_eq(format_duration(read).text, printed.text);
    }
    cr_expect(parse_formatted_duration("2m 05s", &read, &err) && read == 125 * NS_PER_S);
    cr_expect(parse_formatted_duration("30ms", &read, &err) && read == 30 * NS_PER_MS);
    static const char *const wrong[] = {"",      "30",       "0 s",   "ms",     "2m 05", "5s 2m",
                                        "1s 1s", "1 000 ms", "1,5 s", "1e3 ms", "3 min", "-1 s"};
    for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
        cr_expect_not(parse_formatted_duration(wrong[i], &read, &err), "%s", wrong[i]);
}

Test(units, rounding_carries_into_the_next_unit)
{
    cr_expect_str_eq(format_duration(999600).text, "1.00 ms");
    cr_expect_str_eq(format_duration(99960 * NS_PER_US).text, "100 ms");
    cr_expect_str_eq(format_duration(125 * NS_PER_S).text, "2m 05s");
    cr_expect_str_eq(format_duration(7190 * NS_PER_S).text, "2h 00m");
    cr_expect_str_eq(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

Test(moment, times_are_local_and_in_the_past)
{
    const int64_t now = 1700000000; /* 2023-11-14 23:13:20 in this zone */
    static const struct {
        const char *text;
        int64_t seconds_ago; /* 0 if it is refused */
    } cases[] = {
        {"23:00", 800},
        {"23:14", 86400 - 40},
        {"22:13:19Z", 1},
        {"10m", 600},
        {"2023-11-14 23:13", 20},
        {"2023-11-14T17:13:00-05:00", 20},
        {"2023-11-14", 83600},
        {"@1699999990", 10},
        {"25:00", 0},
        {"2023-02-30", 0},
        {"14", 0},
        {"14:00 or so", 0},
    };
    setenv("TZ", "CET-1", 1);
    tzset();
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct error err;
        uint64_t unix_ns;
        bool time_of_day;
        bool ok = parse_moment(cases[i].text, now * NS_PER_S, &unix_ns, &time_of_day, &err);
        cr_expect_eq(ok, cases[i].seconds_ago != 0, "%s", cases[i].text);
        cr_expect_eq(ok ? now - (int64_t)(unix_ns / NS_PER_S) : 0, cases[i].seconds_ago, "%s",
                     cases[i].text);
    }
}

Test(moment, seconds_can_have_a_fraction)
{
    const uint64_t now = 1700000000 * NS_PER_S;
    static const struct {
        const char *text;
        uint64_t ns_ago; /* 0 if it is refused */
    } cases[] = {
        {"2023-11-14 22:13:19.750Z", 250 * NS_PER_MS},
        {"2023-11-14T17:13:18.5-05:00", 1500 * NS_PER_MS},
        {"22:13:19.9999999999Z", 1},
        {"22:13:19.Z", 0},
        {"22:13.5Z", 0},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct error err;
        uint64_t unix_ns;
        bool time_of_day;
        bool ok = parse_moment(cases[i].text, now, &unix_ns, &time_of_day, &err);
        cr_expect_eq(ok ? now - unix_ns : 0, cases[i].ns_ago, "%s", cases[i].text);
    }
}
