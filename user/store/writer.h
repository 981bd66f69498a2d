/* Appends a profile to a file as it grows. docs/format.md describes the file. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct store_writer;

/* Writes nothing yet. `fd` stays the caller's, and may be a pipe. */
struct store_writer *store_writer_create(int fd);
void store_writer_destroy(struct store_writer *writer);

/*
 * Appends what is new in `profile` since the last flush, with its counters and duration as they
 * stand, and drops its samples from memory. Always give a writer the same profile. What is past
 * the limits of a file is first cut and counted, in `profile`.
 *
 * After a failure the file ends at a whole chunk. What was not written stays in the writer's
 * memory, and the next flush tries it again.
 */
bool store_flush(struct store_writer *writer, struct profile *profile, struct error *err);

/* Writes a whole profile at once, within the same limits, and leaves it as it is. */
bool store_write(int fd, const struct profile *profile, struct error *err);
