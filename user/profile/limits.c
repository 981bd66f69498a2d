#include "profile/limits.h"

/* Cut stacks share their root ends, but each needs its own nodes for the leaf end. */
#define LEAF_FRAMES_KEPT 4096

_Static_assert(PROFILE_MAX_DEPTH == UINT16_MAX, "a depth past the limit wraps to zero");

static void update_depths(depth_list *depths, const struct stacks *stacks)
{
    vec_reserve(depths, stacks->nodes.count);
    for (size_t id = depths->count; id < stacks->nodes.count; id++) {
        uint32_t parent = stacks->nodes.items[id].parent;
        depths->items[id] =
            !id || is_too_deep(depths, parent) ? 0 : (uint16_t)(depths->items[parent] + 1);
    }
    depths->count = stacks->nodes.count;
}

bool profile_is_within_limits(const struct profile *profile, depth_list *depths)
{
    update_depths(depths, &profile->stacks);
    vec_for_each (sample, &profile->samples)
        if (is_too_deep(depths, sample->stack) || sample->start_ns > PROFILE_MAX_AMOUNT ||
            sample->weight > PROFILE_MAX_AMOUNT)
            return false;
    return profile->start_unix_ns <= PROFILE_MAX_UNIX_NS &&
           profile->duration_ns <= PROFILE_MAX_AMOUNT;
}

static uint32_t without_middle(struct profile *profile, uint32_t stack)
{
    CLEANUP(id_list_deinit) id_list frames = {0};
    stacks_unfold(&profile->stacks, stack, &frames);
    const size_t root_frames = PROFILE_MAX_DEPTH - LEAF_FRAMES_KEPT - 1;
    for (size_t depth = frames.count; depth > root_frames; depth--)
        stack = profile->stacks.nodes.items[stack].parent;
    stack = stacks_push(&profile->stacks, stack, profile_marker(profile, MARKER_TRUNCATED, 0));
    for (size_t i = frames.count - LEAF_FRAMES_KEPT; i < frames.count; i++)
        stack = stacks_push(&profile->stacks, stack, frames.items[i]);
    return stack;
}

static void cut_number(struct profile *profile, uint64_t *number, uint64_t limit)
{
    if (*number <= limit)
        return;
    *number = limit;
    ++*profile_reason(profile, "number_limit");
}

void profile_cut_to_limits(struct profile *profile, depth_list *depths)
{
    if (profile_is_within_limits(profile, depths))
        return;
    cut_number(profile, &profile->start_unix_ns, PROFILE_MAX_UNIX_NS);
    cut_number(profile, &profile->duration_ns, PROFILE_MAX_AMOUNT);
    CLEANUP(map_deinit) struct map shorter = {0};
    vec_for_each (sample, &profile->samples) {
        cut_number(profile, &sample->start_ns, PROFILE_MAX_AMOUNT);
        cut_number(profile, &sample->weight, PROFILE_MAX_AMOUNT);
        if (!is_too_deep(depths, sample->stack))
            continue;
        if (!map_get_number(&shorter, sample->stack))
            map_put_number(&shorter, sample->stack, without_middle(profile, sample->stack));
        sample->stack = (uint32_t)map_get_number(&shorter, sample->stack);
        profile->counters.truncated += sample->count;
        *profile_reason(profile, "depth_limit") += sample->count;
    }
    update_depths(depths, &profile->stacks);
}

bool profile_check_size(const struct profile *profile, struct error *err)
{
    const size_t counts[] = {
        profile->samples.count,       profile->stacks.nodes.count, profile->frames.count,
        profile->strings.texts.count, profile->labels.count,       profile->contexts.count,
        profile->processes.count,     profile->parts.count,        profile->runs.count,
        profile->readings.count,      profile->gc_batches.count};
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
        if (counts[i] > PROFILE_MAX_ENTRIES)
            return fail(err,
                        "it would pass the limit of %u samples or stack entries. Load fewer "
                        "files at once",
                        PROFILE_MAX_ENTRIES);
    return true;
}
