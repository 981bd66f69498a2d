/* The part of `rbpf stat`'s summary that comes from samples. */
#pragma once

#include "analysis/digest.h"
#include "export/json_writer.h"

/* The states, and then each list that has entries. */
void digest_print(FILE *out, const struct digest *digest);

/* As members of an object that is open. */
void digest_write_json(struct json *json, const struct digest *digest);
