#include "analysis/hottest.h"

#include <string.h>

void hottest_deinit(struct hottest *hottest)
{
    if (hottest->digest.frames.count)
        profile_deinit(&hottest->digest);
    map_deinit(&hottest->samples);
    vec_deinit(&hottest->by_frame);
}

/* Zero for a stack with native frames alone. */
static uint32_t innermost_method(const struct profile *profile, uint32_t stack)
{
    for (; stack; stack = profile->stacks.nodes.items[stack].parent) {
        uint32_t id = profile->stacks.nodes.items[stack].frame;
        const struct frame *frame = &profile->frames.items[id];
        if (frame->kind != FRAME_NATIVE && frame->kind != FRAME_KERNEL &&
            !(frame->flags & FRAME_ABOUT_NATIVE))
            return id;
    }
    return 0;
}

/* One more than the index of the digest's sample for the method of a frame. */
static uint64_t entry_for(struct hottest *hottest, const struct profile *profile, uint32_t id)
{
    struct profile *digest = &hottest->digest;
    const struct frame *given = &profile->frames.items[id];
    const char *name = id ? profile_text(profile, given->name) : MARKER_NO_RUBY;
    const char *file = given->kind == FRAME_RUBY ? profile_text(profile, given->file) : NULL;
    uint64_t key = hash_bytes(given->first_line, name, strlen(name));
    key = file ? hash_bytes(key, file, strlen(file)) : key;

    uint64_t entry = map_get_number(&hottest->samples, key);
    if (entry)
        return entry;
    if (digest->samples.count > HOTTEST_MAX_METHODS)
        return digest->samples.count;
    struct frame frame = {.kind = FRAME_MARKER};
    if (digest->samples.count == HOTTEST_MAX_METHODS) {
        name = "[other methods]";
    } else if (id) {
        frame = (struct frame){.kind = given->kind, .first_line = given->first_line};
        frame.file = profile_string(digest, file);
    }
    frame.name = profile_string(digest, name);
    uint32_t stack = stacks_push(&digest->stacks, 0, profile_frame(digest, &frame));
    profile_add_sample(digest,
                       &(struct sample){.stack = stack, .metric = profile_own_metric(digest)});
    map_put_number(&hottest->samples, key, digest->samples.count);
    return digest->samples.count;
}

void hottest_add(struct hottest *hottest, const struct profile *profile)
{
    if (!hottest->digest.frames.count)
        profile_init(&hottest->digest);
    hottest->digest.mode = profile->mode;
    uint32_t metric = profile_own_metric(profile), id;
    struct error no_clash; /* it is the same every time */
    profile_metric(&hottest->digest, &profile->metrics.items[metric], &id, &no_clash);

    if (hottest->generation != profile->generation)
        hottest->by_frame.count = 0;
    hottest->generation = profile->generation;
    while (hottest->by_frame.count < profile->frames.count)
        vec_push(&hottest->by_frame, 0);
    vec_for_each (sample, &profile->samples) {
        if (sample->metric != metric)
            continue;
        uint32_t frame = innermost_method(profile, sample->stack);
        uint32_t entry =
            hottest->by_frame.items[frame] ?: (uint32_t)entry_for(hottest, profile, frame);
        hottest->by_frame.items[frame] = entry;
        hottest->digest.samples.items[entry - 1].weight += sample->weight;
        hottest->digest.samples.items[entry - 1].count += sample->count;
    }
}

const char *hottest_name(const struct hottest *hottest)
{
    const struct profile *digest = &hottest->digest;
    const struct sample *most = NULL;
    vec_for_each (sample, &digest->samples)
        most = !most || sample->weight > most->weight ? sample : most;
    if (!most)
        return NULL;
    uint32_t frame = digest->stacks.nodes.items[most->stack].frame;
    return profile_text(digest, digest->frames.items[frame].name);
}
