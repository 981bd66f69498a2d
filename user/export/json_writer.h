/* Writes JSON, putting in the commas. Its strings are also safe inside an HTML script element. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json {
    FILE *out;
    bool after_value;
};

/* `key` is NULL for an item of an array and for the whole document. `bracket` is one of {[]}. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* Takes any bytes, and NULL for null. */
void json_text(struct json *json, const char *key, const char *text);
void json_number(struct json *json, const char *key, uint64_t number);
void json_truth(struct json *json, const char *key, bool truth);

/* Writes six digits, or null for what is not finite. */
void json_decimal(struct json *json, const char *key, double number);

/* Writes the whole number that is nearest to `number`, which must not be negative. */
void json_rounded(struct json *json, const char *key, double number);

/* Writes null for zero. It is signed, since a line may be negative. */
void json_known(struct json *json, const char *key, int64_t number);

/* Writes nanoseconds as milliseconds, to the microsecond. */
void json_milliseconds(struct json *json, const char *key, uint64_t ns);

/* Writes `literal` as it is: true, null, [] and the like. */
void json_literal(struct json *json, const char *key, const char *literal);

/* Puts the next value on a new line. */
void json_break(struct json *json);
