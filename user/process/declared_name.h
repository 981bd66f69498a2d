/* The name that a process's environment gives its service. Nothing else of that is kept. */
#pragma once

#include "ruby/environment.h"

/* A store would cut a longer one. */
#define DECLARED_NAME_MAX_BYTES 500

struct declared_name {
    struct environment environment;
    char *name;    /* to free(); NULL if there is none */
    size_t source; /* which variable gave it */
};

/*
 * Returns whether the name has changed. One that is unset stands, as Bundler and others clear ENV
 * for a moment to run a command.
 */
bool declared_name_update(struct declared_name *declared, const struct memory *memory);

/* service.name in a value of OTEL_RESOURCE_ATTRIBUTES, to free(); or NULL. */
char *service_name_in_attributes(const char *attributes);
