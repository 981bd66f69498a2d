#include "analysis/run_counts.h"

#include <math.h>
#include <string.h>

#include "analysis/runs.h"
#include "base/keyed.h"
#include "base/text.h"

/* With fewer, the share is anybody's guess. */
#define MIN_SAMPLES_IN_SEEN 10

static uint64_t hash_text(const char *text)
{
    return text ? hash_bytes(0, text, strlen(text)) : 0;
}

struct counter {
    const struct view *view;
    enum work_key key;
    VEC(struct condition) where;
};

static bool applies_to_whole_runs(const struct key *key)
{
    return key->kind == KEY_WORK ? work_key_has_runs(key_work(key)) : key->kind != KEY_STATE;
}

/* The sample's run of the key, if it passes; or NULL. */
static const struct run *run_of(const struct counter *counter, struct sample sample)
{
    const struct profile *profile = counter->view->profile;
    const struct run *run = &profile->runs.items[sample.run];
    while (run != profile->runs.items && run_key(profile, run) != counter->key)
        run = &profile->runs.items[run->parent];
    return run != profile->runs.items && counter->view->selected_runs[sample.run] &&
                   view_clip(counter->view, &sample) &&
                   conditions_hold(counter->where.items, counter->where.count, profile,
                                   sample.context, sample.state)
               ? run
               : NULL;
}

static struct run_count *count_of(struct run_counts *counts, const struct profile *profile,
                                  const struct run *run)
{
    return vec_keyed(&counts->all, &counts->index, hash_text(run_value(profile, run)),
                     (struct run_count){0});
}

void run_counts_init(struct run_counts *counts, const struct view *view, enum work_key key)
{
    *counts = (struct run_counts){0};
    struct counter counter = {.view = view_whole(view), .key = key};
    const struct profile *profile = counter.view->profile;
    vec_for_each (condition, &view->selection->where)
        if (applies_to_whole_runs(&condition->key))
            vec_push(&counter.where, *condition);

    CLEANUP(map_deinit) struct map seen = {0};
    /* Every query is taken, so no run that has one goes unseen. */
    bool is_of_queries = text_equal(view->metric->name, METRIC_NAME_QUERIES);
    uint32_t queries = is_of_queries ? view->selection->metric : METRIC_TIME;
    vec_for_each (sample, &profile->samples) {
        bool shows_run = sample->metric == METRIC_TIME ||
                         sample->metric == counter.view->waits_metric || sample->metric == queries;
        const struct run *run = shows_run ? run_of(&counter, *sample) : NULL;
        if (!run || map_get_number(&seen, run->identity))
            continue;
        map_put_number(&seen, run->identity, true);
        count_of(counts, profile, run)->seen++;
    }
    uint32_t objects =
        is_of_queries ? queries : profile_find_memory_metric(profile, MEMORY_OBJECTS);
    vec_for_each (sample, &profile->samples) {
        const struct run *run =
            objects && sample->metric == objects ? run_of(&counter, *sample) : NULL;
        if (!run)
            continue;
        struct run_count *count = count_of(counts, profile, run);
        bool is_seen = map_get_number(&seen, run->identity);
        count->objects += sample->weight;
        count->objects_in_seen += is_seen ? sample->weight : 0;
        count->samples_in_seen += is_seen;
    }
    vec_deinit(&counter.where);
}

void run_counts_deinit(struct run_counts *counts)
{
    vec_deinit(&counts->all);
    map_deinit(&counts->index);
}

struct run_estimate run_counts_of(const struct run_counts *counts, const char *value)
{
    uint64_t index = value ? map_get_number(&counts->index, hash_text(value)) : 0;
    const struct run_count *count = index ? &counts->all.items[index - 1] : NULL;
    if (!count || !count->objects_in_seen)
        return (struct run_estimate){0};
    if (count->objects_in_seen == count->objects)
        return (struct run_estimate){count->seen, true};
    double runs = (double)count->seen * (double)count->objects / (double)count->objects_in_seen;
    return (struct run_estimate){
        count->samples_in_seen < MIN_SAMPLES_IN_SEEN ? 0 : (uint64_t)fmin(runs + 0.5, 0x1p62),
        false};
}
