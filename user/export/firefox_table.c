#include "export/firefox_table.h"

void firefox_repeat(struct json *json, const char *key, const char *literal, size_t count)
{
    json_open(json, key, '[');
    while (count--)
        json_literal(json, NULL, literal);
    json_close(json, ']');
}

void firefox_end_table(struct json *json, size_t length)
{
    json_number(json, "length", length);
    json_close(json, '}');
    json_break(json);
}
