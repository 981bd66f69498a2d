/* A change with its interval, and how amounts are written. */
#pragma once

#include "gate/outcome.h"

/* The last three are fractions of `base`, and are not finite where they are unknown. */
struct figure {
    enum unit unit;
    double base, head;
    double change, low, high;
};

/* For an estimate of the logarithm of the comparison's own metric, head over base. */
struct figure figure_of_ratio(const struct comparison *comparison, struct estimate ratio);

/* The one that the verdict rests on. Its `head` allows for the machine's speed, as `change` does.
 */
struct figure figure_of_outcome(const struct outcome *outcome);

struct figure figure_of_measure(const struct comparison *comparison, enum measure_id id);

/* With `sign`, also a plus. */
struct formatted format_amount(enum unit unit, double amount, bool sign);

/* A fraction as "+12.5%". */
struct formatted format_growth(double fraction);
