/* Both sides of a comparison in one profile, from which a differential flame graph is drawn. */
#pragma once

#include "gate/comparison.h"

/* The key of the label whose value is the name of a sample's side. */
#define OVERLAY_LABEL "side"

/* Fills a fresh profile with a mean run of each side, with all frames. A method has the same file
 * in both. */
void overlay_build(struct profile *overlay, const struct comparison *comparison);

/* The one that was compared. */
static inline uint32_t overlay_metric(const struct profile *overlay)
{
    return (uint32_t)overlay->metrics.count - 1;
}
