/* The recording in words: what the text report and the page say above and below their figures. */
#pragma once

#include "analysis/view.h"

/* A name and a value each, printable, for the caller to show as it likes. */
typedef VEC(struct fact) description;

/*
 * What was recorded, where and when, and which part of it is selected. Only `names_excluded`
 * repeats the values of --ignore and of KEY!=VALUE, which whoever passes a file on may mean to keep
 * back.
 */
description describe_recording(const struct view *view, bool names_excluded);

/* The filters alone, without the values that they exclude; or NULL. To free(). */
char *describe_filters(const struct selection *selection);

/* The recording in two lines, for a text report. */
description describe_briefly(const struct view *view);

/* The counters, and the notes. */
description describe_counters(const struct profile *profile);

void description_deinit(description *lines);

/* Such as "4.56 s of CPU time in 451 samples", and how much was idle. The caller frees it. */
char *describe_total(const struct view *view);

/* What to do when a pattern matches no method of the view. */
const char *describe_no_match(const struct view *view);

/* What a page or a graph is headed: the command, or the first process. The caller frees it. */
char *describe_subject(const struct profile *profile);

/* Such as "4242 puma: worker 0". The caller frees it. */
char *describe_process(const struct process *process);
