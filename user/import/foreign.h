/* The ways in which other profilers spell what rbpf keeps as a frame's kind or a sample's state. */
#pragma once

#include "store/source.h"

/* Completes `frame` from a name and a file, which may be NULL, and adds it. */
uint32_t foreign_frame(struct profile *profile, const char *name, const char *file,
                       struct frame frame);

/* Adds and counts a sample. */
void foreign_sample(struct source *source, struct sample sample);
