/* The parts of a frame's name, such as "block (2 levels) in Shop::Cart#total". */
#pragma once

#include <stdbool.h>

/* Each gives a pointer into `name`: "Shop::Cart#total", and "total". */
const char *name_without_block(const char *name);
const char *name_without_class(const char *name);

/* `patterns` are as in a shell, and end in NULL. */
bool name_is_among(const char *name, const char *const *patterns);
