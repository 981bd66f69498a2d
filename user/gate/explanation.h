/* Where a method's added time went: to which lines, into which calls, and on whose behalf. */
#pragma once

#include "gate/comparison.h"

#define MAX_CALLERS 6

/* A part of the method's time. Each list below uses one of the first four members. */
struct portion {
    const struct site *line;          /* in the head */
    const char *callee;               /* NULL for the method's own instructions */
    const char *callers[MAX_CALLERS]; /* the nearest first, as many as there are */
    const struct site *native;        /* the innermost native function */
    double time[SIDE_COUNT];
};

typedef VEC(struct portion) portion_list;

/* Each list has the few portions that grew the most, worst first. */
struct explanation {
    portion_list lines;
    portion_list callees;
    portion_list paths;
    portion_list natives;
};

void explanation_init(struct explanation *explanation, const struct comparison *comparison,
                      const struct change *change);
void explanation_deinit(struct explanation *explanation);
