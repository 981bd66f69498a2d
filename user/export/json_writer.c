#include "export/json_writer.h"

#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

static void put_quoted(FILE *out, const char *text)
{
    AUTO_FREE char *valid = text_valid(text);
    putc_unlocked('"', out);
    for (const char *next = valid; *next;) {
        uint32_t c;
        size_t length = utf8_decode(next, &c);
        /* Only "</" and "<!" mean anything inside a script element. */
        if (is_unprintable(c) || (c == '<' && (next[1] == '/' || next[1] == '!')))
            fprintf(out, "\\u%04x", c);
        else if (c == '"' || c == '\\')
            fprintf(out, "\\%c", *next);
        else
            fwrite_unlocked(next, 1, length, out);
        next += length;
    }
    putc_unlocked('"', out);
}

static inline void begin_value(struct json *json, const char *key)
{
    if (json->after_value)
        putc_unlocked(',', json->out);
    json->after_value = true;
    if (key) {
        put_quoted(json->out, key);
        putc_unlocked(':', json->out);
    }
}

/* Reports hold millions of numbers, and printf() would take most of their time. */
static inline void put_digits(FILE *out, uint64_t number, int least)
{
    char digits[20];
    int count = 0;
    for (; number || count < least; number /= 10)
        digits[count++] = (char)('0' + number % 10);
    while (count)
        putc_unlocked(digits[--count], out);
}

void json_open(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    putc_unlocked(bracket, json->out);
    json->after_value = false;
}

void json_close(struct json *json, char bracket)
{
    putc_unlocked(bracket, json->out);
    json->after_value = true;
}

void json_literal(struct json *json, const char *key, const char *literal)
{
    begin_value(json, key);
    while (*literal)
        putc_unlocked(*literal++, json->out);
}

void json_text(struct json *json, const char *key, const char *text)
{
    json_literal(json, key, text ? "" : "null");
    if (text)
        put_quoted(json->out, text);
}

void json_number(struct json *json, const char *key, uint64_t number)
{
    begin_value(json, key);
    put_digits(json->out, number, 1);
}

void json_truth(struct json *json, const char *key, bool truth)
{
    json_literal(json, key, truth ? "true" : "false");
}

void json_decimal(struct json *json, const char *key, double number)
{
    char text[32];
    snprintf(text, sizeof(text), "%.6g", number);
    json_literal(json, key, isfinite(number) ? text : "null");
}

void json_rounded(struct json *json, const char *key, double number)
{
    json_number(json, key, (uint64_t)fmin(number + 0.5, 0x1p63));
}

void json_known(struct json *json, const char *key, int64_t number)
{
    json_literal(json, key, !number ? "null" : number < 0 ? "-" : "");
    if (number)
        put_digits(json->out, number < 0 ? -(uint64_t)number : (uint64_t)number, 1);
}

void json_milliseconds(struct json *json, const char *key, uint64_t ns)
{
    uint64_t us = (ns + NS_PER_US / 2) / NS_PER_US;
    json_number(json, key, us / 1000);
    putc_unlocked('.', json->out);
    put_digits(json->out, us % 1000, 3);
}

void json_break(struct json *json)
{
    fputs_unlocked(json->after_value ? ",\n" : "\n", json->out);
    json->after_value = false;
}
