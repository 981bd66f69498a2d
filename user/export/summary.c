#include "export/summary.h"

#include "analysis/work.h"
#include "export/text.h"

#define SUMMARY_METHODS 10
#define QUERY_MIN_PERCENT 1
#define BOOT_MIN_PERCENT 30

void summary_init(struct summary *summary, const struct profile *shown)
{
    struct error unused; /* only a pattern can be wrong */
    summary->selection =
        (struct selection){.metric = profile_own_metric(shown), .for_people = true};
    summary->selection.beside = summary->selection.metric ? memory_metric_bits(shown) : 0;
    view_init(&summary->view, shown, &summary->selection, &unused);
}

void summary_deinit(struct summary *summary)
{
    view_deinit(&summary->view);
}

void summary_print(const struct summary *summary, const struct profile *recorded, FILE *out)
{
    const struct report_options options = {.limit = SUMMARY_METHODS};
    text_summary(&(struct report){.view = &summary->view, .options = &options}, recorded, out);
}

static double percent_under(const struct view *view, enum work_key key)
{
    uint64_t value = 0;
    vec_for_each (row, &view->rows)
        value += work_value(view->profile, row->context, key) ? row->amount.value : 0;
    return view_percent(view, value);
}

void summary_suggest(const struct summary *summary, const char *command, FILE *out)
{
    const struct view *view = &summary->view;
    bool has_runs = view->profile->runs.count > 1;
    bool has_waits = view->waits_metric != METRIC_TIME && view->rows.count;
    const struct {
        bool applies;
        const char *flags;
        const char *purpose;
    } suggestions[] = {
        {profile_find_memory_metric(view->profile, MEMORY_RETAINED_OBJECTS),
         "--metric retained-objects", "what is still alive"},
        {profile_find_metric(view->profile, METRIC_NAME_QUERIES), "--metric queries --mine",
         "how many queries each of your lines made"},
        {mode_is_of_memory(view->profile->mode), "--memory", "its size and GC runs over time"},
        {has_runs || has_waits, "--mine", "the lines of your own code"},
        {has_runs && view_is_of_time(view), "--slowest", "single requests, jobs and tests"},
        {percent_under(view, WORK_QUERY) >= QUERY_MIN_PERCENT, "--by query",
         "the SQL, and where it came from"},
        {has_waits, "--waits", "what threads waited for"},
        {percent_under(view, WORK_REQUIRE) >= BOOT_MIN_PERCENT, "--by require",
         "the files that took long to load"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(suggestions); i++)
        if (suggestions[i].applies)
            fprintf(out, "  %s %-12s  # %s\n", command, suggestions[i].flags,
                    suggestions[i].purpose);
}
