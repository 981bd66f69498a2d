#include "export/palette.h"

#include <math.h>
#include <string.h>

/* As in web/src/change.js. */
#define SLOWER_COLOUR 0xf4574d
#define UNCHANGED_COLOUR 0xe9e9e9
#define FASTER_COLOUR 0x4f9bea
#define FULL_CHANGE 0.5
#define FULL_SHARE 0.02

#define SHADES 6
#define SHADE_STEP_PERCENT 7

uint32_t category_colour(enum category category)
{
    static const uint32_t colours[CATEGORY_COUNT] = {
        [CATEGORY_APPLICATION] = 0xffa23e, [CATEGORY_GEM] = 0x72aee6,    [CATEGORY_CORE] = 0x7cc488,
        [CATEGORY_NATIVE] = 0xe3d56a,      [CATEGORY_KERNEL] = 0xb99ae6, [CATEGORY_GC] = 0xf2706d,
        [CATEGORY_WAIT] = 0x8fd3d6,        [CATEGORY_OTHER] = 0xbfc3c9,
    };
    return colours[category];
}

uint32_t site_colour(const struct site *site)
{
    const char *seed = site->category == CATEGORY_GEM ? site->owner : site->name;
    uint32_t shade = site->kind == FRAME_MARKER ? 0 : hash_bytes(0, seed, strlen(seed)) % SHADES;
    uint32_t colour = 0;
    for (unsigned shift = 0; shift < 24; shift += 8) {
        uint32_t channel = category_colour(site->category) >> shift & 0xff;
        colour |= (channel + (0xff - channel) * shade * SHADE_STEP_PERCENT / 100) << shift;
    }
    return colour;
}

uint32_t change_colour(uint64_t base, uint64_t head, uint64_t whole)
{
    double size = fabs((double)head - (double)base);
    double strength = fmin(1, size / fmax((double)base, (double)head) / FULL_CHANGE) *
                      fmin(1, size / (double)whole / FULL_SHARE);
    uint32_t target = head > base ? SLOWER_COLOUR : FASTER_COLOUR, colour = 0;
    for (unsigned shift = 0; shift < 24; shift += 8) {
        double from = UNCHANGED_COLOUR >> shift & 0xff, to = target >> shift & 0xff;
        colour |= (uint32_t)lround(from + (to - from) * strength) << shift;
    }
    return colour;
}
