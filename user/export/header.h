/* What a text report says before its figures. */
#pragma once

#include <stdio.h>

#include "analysis/view.h"

/*
 * Three lines: how much time, of what, and in which states. Then, set apart, the notes and the
 * losses that matter. With `verbose`, all that is known of the recording instead.
 */
void header_print(const struct view *view, bool verbose, FILE *out);

/* Its first line alone. */
void header_print_total(const struct view *view, FILE *out);

/* To end a summary of `samples`: the counts of `recorded`, its notes, and the losses that matter.
 */
void header_print_counters(const struct profile *recorded, uint64_t samples, FILE *out);
