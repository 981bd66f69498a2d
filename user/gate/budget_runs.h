/*
 * How many requests, jobs or tests a budget is about, and how long they took.
 *
 * Budgets take the mean. Where runs are shorter than a tick their total holds and only their number
 * is short, so the mean is at worst a bound. The median would be a tick, whatever they took.
 * run_counts.h can estimate their number, but that can be several times off: too much to fail a
 * job.
 */
#pragma once

#include "gate/budget_subject.h"

/* `view` is of time. Filters on what happens within a run, such as its frames, play no part. */
struct budget_runs budget_count_runs(const struct budget_subject *subject, const struct view *view);

/* Of all the runs that have a selected sample. As in reports, filters do not shorten them. */
uint64_t budget_time_runs(const struct budget_subject *subject, const struct view *view,
                          struct budget_runs *counted);
