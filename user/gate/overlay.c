#include "gate/overlay.h"

#include "gate/stable_names.h"

/* `places` maps each method to the site that gives its paths: the first to be met. */
static uint32_t frame_for(struct profile *overlay, struct map *places, const struct site *site)
{
    AUTO_FREE char *name = stable_name(site->name);
    uint64_t key = method_identity(name, site) + site->kind;
    if (!map_get(places, key))
        map_put(places, key, (void *)site);
    const struct site *place = map_get(places, key);
    struct frame frame = {.name = profile_string(overlay, name),
                          .file = profile_string(overlay, place->file),
                          .library = profile_string(overlay, place->library),
                          .line = site->line,
                          .first_line = place->first_line,
                          .kind = site->kind,
                          .flags = site->flags};
    return profile_frame(overlay, &frame);
}

static void add_side(struct profile *overlay, struct map *places,
                     const struct comparison *comparison, enum side which)
{
    const struct blame_side *side = &comparison->blame.sides[which];
    const struct view *view = &side->view;
    struct context context = {.labels =
                                  profile_label(overlay, 0, profile_string(overlay, OVERLAY_LABEL),
                                                profile_string(overlay, side_name(which)))};
    AUTO_FREE uint32_t *frames = xcalloc(view->sites.all.count, sizeof(*frames));
    CLEANUP(id_list_deinit) id_list sites = {0};
    for (size_t i = 0; i < view->rows.count; i++) {
        const struct row *row = &view->rows.items[i];
        uint64_t value =
            (uint64_t)((double)row->amount.value * comparison_scale(comparison, which) + 0.5);
        struct sample sample = {.weight = value,
                                .count = overlay->unweighted ? value : row->amount.count,
                                .metric = overlay_metric(overlay),
                                .state = row->state,
                                .context = profile_context(overlay, &context)};
        blame_unfold(side, i, &sites);
        vec_for_each (site, &sites) {
            frames[*site] =
                frames[*site] ?: frame_for(overlay, places, &view->sites.all.items[*site]);
            sample.stack = stacks_push(&overlay->stacks, sample.stack, frames[*site]);
        }
        if (value)
            profile_add_sample(overlay, &sample);
    }
}

void overlay_build(struct profile *overlay, const struct comparison *comparison)
{
    const struct profile *head = &comparison->series[HEAD].profile;
    overlay->mode = head->mode;
    overlay->unweighted = head->unweighted;
    overlay->untimed = true;
    uint32_t id;
    struct error no_clash; /* in a profile that has only time */
    profile_metric(overlay, comparison_view(comparison)->metric, &id, &no_clash);
    CLEANUP(map_deinit) struct map places = {0};
    add_side(overlay, &places, comparison, HEAD);
    add_side(overlay, &places, comparison, BASE);
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        const struct counters *counters = &comparison->series[side].profile.counters;
        overlay->counters.taken += counters->taken;
        overlay->counters.samples += counters->samples;
        overlay->counters.lost += counters->lost;
        overlay->counters.truncated += counters->truncated;
        overlay->counters.unresolved += counters->unresolved;
        vec_for_each (reason, &counters->reasons)
            *profile_reason(overlay, reason->name) += reason->count;
        vec_for_each (note, &comparison->series[side].profile.notes)
            profile_note(overlay, "In the %s: %s", side_name(side), *note);
    }
}
