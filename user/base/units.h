/* Numbers as people type and read them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* 30 (seconds), 1.5s, 500ms, 5m, 2h or 7d. Zero is refused. */
bool parse_duration(const char *text, uint64_t *ns, struct error *err);

/* The same with its unit, and also all that format_duration() gives: 850 us, 30 ms, 2m 05s. */
bool parse_formatted_duration(const char *text, uint64_t *ns, struct error *err);

/* 4096 (bytes), 64K, 500M, 1.5G or 1T, in powers of 1024; "B" or "iB" may follow. Not zero. */
bool parse_size(const char *text, uint64_t *bytes, struct error *err);

/* A whole decimal number from `min` to `max`. */
bool parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value, struct error *err);

/* 5, 2.5, 15% or 15 %: above zero, and at most `max`. */
bool parse_percent(const char *text, double max, double *percent, struct error *err);

/* Returned by value, so that `format_count(n).text` can be an argument of printf(). */
struct formatted {
    char text[32];
};

struct formatted format_duration(uint64_t ns);       /* 850 us, 12.3 ms, 4.56 s, 2m 05s, 3h 20m */
struct formatted format_count(uint64_t count);       /* 1,234,567 */
struct formatted format_short_count(uint64_t count); /* 123,456 or 1.2 M */
struct formatted format_bytes(uint64_t bytes);       /* 512 B, 1.5 MiB */
