/* The readers of other profilers' files, and what they share. */
#pragma once

#include "profile/profile.h"
#include "store/input.h"

/* What a sample weighs when its file has only counts: one period of 100 Hz, the usual rate. */
#define NOMINAL_WEIGHT_NS 10000000

/* Each fills a fresh profile, or fails with a message that completes "cannot read FILE: ". */
bool read_pprof(struct input *input, struct profile *profile, struct error *err);
bool read_collapsed(struct input *input, struct profile *profile, struct error *err);

/* Whether the first bytes of a file could begin a pprof message. Text does not. */
bool looks_like_pprof(const uint8_t *bytes, size_t size);

/* Completes `frame` from a name and a file, which may be NULL, and adds it. */
uint32_t foreign_frame(struct profile *profile, const char *name, const char *file,
                       struct frame frame);

/* Adds and counts a sample. */
void foreign_sample(struct profile *profile, struct sample sample);

/* A frame's line, or 0 if the number cannot be one. */
int32_t foreign_line(int64_t number);

/* Call it after each sample. It fails once the tables or the counts are too large. */
bool foreign_check_size(const struct profile *profile, struct error *err);
