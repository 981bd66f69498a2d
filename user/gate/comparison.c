#include "gate/comparison.h"

#include <math.h>

#include "base/text.h"

static bool are_comparable(const struct profile *base, const struct profile *head,
                           struct error *err)
{
    if (base->mode && head->mode && base->mode != head->mode)
        return fail(err,
                    "cannot compare different modes: the base holds %s and the head %s. "
                    "Record both with the same --mode",
                    mode_subject(base->mode), mode_subject(head->mode));
    if (base->unweighted != head->unweighted)
        return fail(err,
                    "cannot compare times with counts, which are all that the %s has. Convert the "
                    "other with 'rbpf report --format collapsed'",
                    side_name(base->unweighted ? BASE : HEAD));
    return true;
}

bool comparison_init(struct comparison *comparison, const struct series series[SIDE_COUNT],
                     bool paired, const struct selection *selection, struct error *err)
{
    *comparison = (struct comparison){.series = series, .paired = paired};
    if (!are_comparable(&series[BASE].profile, &series[HEAD].profile, err) ||
        !blame_init(&comparison->blame, series, selection, err))
        return false;
    const struct metric *of_base = comparison->blame.sides[BASE].view.metric;
    const struct metric *of_head = comparison->blame.sides[HEAD].view.metric;
    if (!text_equal(of_base->name, of_head->name) || of_base->unit != of_head->unit)
        return fail(err,
                    "cannot compare the base's %s (%s) with the head's %s (%s). Choose with "
                    "--metric one that both have",
                    of_base->name, unit_name(of_base->unit), of_head->name,
                    unit_name(of_head->unit));
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        const struct view *view = &comparison->blame.sides[side].view;
        /* A head that retains nothing is what the mending of a leak should give. */
        if (!view->total.value && !(view->metric->is_level && side == HEAD))
            return fail(err, "there is nothing to compare: the %s has no samples%s",
                        side_name(side), view->unfiltered.value ? " that match the filters" : "");
    }
    struct dataset dataset = blame_dataset(&comparison->blame, paired);
    assessment_init(&comparison->assessment, &dataset);
    measures_find(comparison->measures, series, &comparison->blame, paired);
    return true;
}

bool comparison_init_of_measure(struct comparison *part, const struct comparison *whole,
                                const struct series series[SIDE_COUNT], enum measure_id id)
{
    struct selection selection = whole->blame.sides[HEAD].selection;
    selection.metric_name = measure_kind(id)->metric;
    selection.only_blocking = text_equal(selection.metric_name, METRIC_NAME_WAITS);
    selection.by_count = id == MEASURE_WAITS;
    for (enum side side = BASE; side < SIDE_COUNT; side++)
        if (!selection.metric_name ||
            !profile_find_metric(&series[side].profile, selection.metric_name))
            return false;
    struct error same_as_whole;
    *part = (struct comparison){.series = series, .paired = whole->paired};
    if (!blame_init(&part->blame, series, &selection, &same_as_whole))
        return false;
    struct dataset dataset = blame_dataset(&part->blame, whole->paired);
    assessment_init(&part->assessment, &dataset);
    return true;
}

enum measure_id comparison_own_measure(const struct comparison *comparison)
{
    const struct view *view = comparison_view(comparison);
    if (view_is_of_time(view))
        return view->profile->mode != MODE_WALL && comparison->measures[MEASURE_CPU].is_known
                   ? MEASURE_CPU
                   : MEASURE_COUNT;
    enum measure_id id = 0;
    while (id < MEASURE_COUNT && !text_equal(measure_kind(id)->metric, view->metric->name))
        id++;
    return id;
}

void comparison_deinit(struct comparison *comparison)
{
    assessment_deinit(&comparison->assessment);
    blame_deinit(&comparison->blame);
    *comparison = (struct comparison){0};
}

bool comparison_knows_noise(const struct comparison *comparison)
{
    return comparison->series && isfinite(comparison->assessment.measured.error);
}

double comparison_scale(const struct comparison *comparison, enum side side)
{
    return (side == HEAD ? comparison->assessment.head_scale : 1) /
           (double)comparison->series[side].runs.count;
}
