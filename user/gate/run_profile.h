/* Takes one run's profile out of a recording of several that went on at the same time. */
#pragma once

#include "process/accounts.h"

/*
 * Makes `run` a profile of the Rubies below `root`. Nothing tells whose a lost or faulty sample
 * was, so each run gets the counts of them all.
 */
void run_profile_extract(struct profile *run, const struct profile *whole,
                         const struct accounts *accounts, pid_t root);
