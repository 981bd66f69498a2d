#include "gate/run_profile.h"

#include "analysis/subset.h"
#include "gate/series.h"

static uint64_t at_most(uint64_t count, uint64_t most)
{
    return count < most ? count : most;
}

static void count_own_samples(struct profile *run)
{
    struct counters *counters = &run->counters;
    counters->samples = 0;
    vec_for_each (sample, &run->samples)
        counters->samples += sample->metric == METRIC_TIME ? sample->count : 0;
    counters->taken = counters->samples + counters->lost;
    counters->truncated = at_most(counters->truncated, counters->samples);
    counters->unresolved = at_most(counters->unresolved, counters->samples);
}

void run_profile_extract(struct profile *run, const struct profile *whole,
                         const struct accounts *accounts, pid_t root)
{
    AUTO_FREE bool *kept = xcalloc(whole->processes.count, sizeof(*kept));
    uint64_t orphans = 0;
    for (size_t id = 1; id < whole->processes.count; id++) {
        pid_t its_root = accounts_root_of(accounts, &whole->processes.items[id]);
        kept[id] = its_root == root;
        orphans += !its_root;
    }
    struct selection selection = {.frames = FRAMES_ALL, .processes = kept};
    struct error no_pattern;
    CLEANUP(view_deinit) struct view view;
    view_init(&view, whole, &selection, &no_pattern);
    struct subset subset;
    subset_init(&subset, &view, true);
    view_deinit(&subset.view);
    *run = subset.profile;

    count_own_samples(run);
    vec_for_each (note, &run->notes)
        free(*note);
    run->notes.count = 0;
    vec_for_each (note, &whole->notes)
        profile_note(run, "%s", *note);
    if (orphans)
        *profile_reason(run, "process_missed") += orphans;
    profile_set_fact(run, FACT_TOGETHER, "on one CPU with the other side");
}
