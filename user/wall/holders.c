#include "wall/holders.h"

#include "base/text.h"

static uint32_t latest_context(const struct sightings *sightings)
{
    return sightings->contexts[sightings->count % HOLDER_SIGHTINGS];
}

void sightings_add(struct sightings *sightings, uint32_t context)
{
    if (sightings->is_wanted || context != latest_context(sightings))
        sightings->contexts[++sightings->count % HOLDER_SIGHTINGS] = context;
    sightings->is_wanted = false;
}

uint32_t sightings_ask(struct sightings *sightings, bool is_still)
{
    sightings->is_wanted |= !is_still;
    return sightings->count + !is_still;
}

/* The innermost, which is the last of the set. */
static uint32_t run_value(const struct profile *profile, uint32_t work)
{
    for (; work; work = profile->labels.items[work].previous) {
        const struct label *label = &profile->labels.items[work];
        for (enum work_key key = 0; work_key_has_runs(key); key++)
            if (text_equal(profile_text(profile, label->key), work_key_name(key)))
                return label->value;
    }
    return 0;
}

struct holder sightings_holder(const struct sightings *sightings, const struct profile *profile,
                               uint32_t number)
{
    const struct context *contexts = profile->contexts.items;
    bool is_kept = number && sightings->count - number < HOLDER_SIGHTINGS;
    uint32_t then = is_kept ? sightings->contexts[number % HOLDER_SIGHTINGS] : 0;
    return (struct holder){contexts[latest_context(sightings)].thread_name,
                           run_value(profile, contexts[then].work)};
}
