/* The lines on which a measure other than the comparison's own metric rose. */
#pragma once

#include "gate/comparison.h"

/* Its amounts are those of a mean run: of the line, or of the method if it has no lines. */
struct rise {
    char *method;
    char *file; /* or NULL */
    int32_t line;
    char *query; /* the one with the most on that line in the head, or NULL */
    double amount[SIDE_COUNT];
    double score; /* the rise, in units of what chance alone would give */
};

typedef VEC(struct rise) rise_list;

/*
 * The few that rose most surely in `series`, which are the comparison's runs or others like them.
 * There are none if the measure has no stacks, or no line stands out.
 */
rise_list rises_of(const struct comparison *comparison, const struct series series[SIDE_COUNT],
                   enum measure_id id);
void rise_list_deinit(rise_list *rises);
