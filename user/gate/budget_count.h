/* The limit of a budget on objects, waits or queries. */
#pragma once

#include "base/error.h"

/* 20, 2.5, 1.5k, 2M, 2 M, 1G, 2,000,000, 2 000 000 or 2_000_000; from 0.01 to 10^18. */
bool budget_parse_count(const char *text, double *count, struct error *err);
