/* The colours of flame graphs. The page gets them from here too, so that it matches the SVG. */
#pragma once

#include "analysis/sites.h"

/* As 0xRRGGBB: light enough for black text. */
uint32_t category_colour(enum category category);

/* Its category's, in a shade that depends only on its gem, library or name. */
uint32_t site_colour(const struct site *site);

/* From blue for faster to red for slower. It is pale for a change that is little of `whole`. */
uint32_t change_colour(uint64_t base, uint64_t head, uint64_t whole);
