#include "ruby/code_trail.h"

static uint64_t follow(const struct memory *memory, const struct trail *trail, unsigned loads)
{
    uint64_t value = trail->root == TRAIL_ABSOLUTE ? trail->offsets[0] : 0;
    for (unsigned i = 1; value && i <= loads; i++) {
        value = memory_word(memory, value);
        value += value ? trail->offsets[i] : 0;
    }
    return value;
}

uint64_t trail_value(const struct memory *memory, const struct trail *trail)
{
    return follow(memory, trail, trail->loads);
}

uint64_t trail_address(const struct memory *memory, const struct trail *trail, unsigned from_end)
{
    return from_end < trail->loads ? follow(memory, trail, trail->loads - 1 - from_end) : 0;
}

struct trail trail_shifted_right(struct trail trail, unsigned bits)
{
    if (trail_is_constant(&trail))
        return trail_absolute(bits < 64 ? trail.offsets[0] >> bits : 0);
    trail.shift += bits;
    return trail;
}

struct trail trail_sum(const struct memory *memory, struct trail a, struct trail b)
{
    if (trail_is_constant(&b) || (b.root == TRAIL_ABSOLUTE && a.root != TRAIL_ABSOLUTE))
        return trail_plus(a, trail_value(memory, &b));
    return a.root == TRAIL_ABSOLUTE ? trail_plus(b, trail_value(memory, &a)) : (struct trail){0};
}
