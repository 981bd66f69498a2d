/* Names by which a frame is known again in another process, checkout or release. */
#pragma once

#include "analysis/sites.h"

/* A copy without the addresses of anonymous classes, which differ from one process to the next. */
char *stable_name(const char *name);

/* The end of `name` that names its method: Foo#bar of "block (2 levels) in Foo#bar". */
const char *enclosing_method(const char *name);

/* A key for what has that stable name at `site`, whatever its line and its folder. */
uint64_t method_identity(const char *name, const struct site *site);
