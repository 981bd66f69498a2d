/* The Firefox Profiler's tables, which are objects of equally long arrays. */
#pragma once

#include "export/json_writer.h"

/* A column with the same value in every row. */
void firefox_repeat(struct json *json, const char *key, const char *literal, size_t count);
void firefox_end_table(struct json *json, size_t length);
