#include "gate/rises.h"

#include <math.h>

#include "analysis/work.h"
#include "base/compare.h"
#include "gate/explanation.h"

#define MAX_RISES 3
#define MAX_METHODS 200

/* What a line's rise must come to: in standard errors, and as a share of the whole rise. */
#define MIN_SCORE 3.5
#define MIN_SHARE 0.1

/* Once lines explain this much of it, any further one is more likely chance. */
#define ENOUGH_SHARE 0.8

struct search {
    const struct comparison *part;
    enum measure_id id;
    double whole_rise;
};

/* A method's samples of objects may stand for a few each, or for a page each. */
static double typical_sample(const struct comparison *part, const struct change *change)
{
    double sum = 0, squares = 0;
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        const struct blame_side *of_side = &part->blame.sides[side];
        for (size_t i = 0; i < of_side->view.rows.count; i++) {
            struct amount amount = of_side->view.rows.items[i].amount;
            if (of_side->charges[i].own != change->id || !amount.count)
                continue;
            sum += (double)amount.value;
            squares += (double)amount.value * (double)amount.value / (double)amount.count;
        }
    }
    return sum > 0 ? squares / sum : INFINITY;
}

/*
 * Only objects are sampled. Their samples fall on much the same lines in each run of a program that
 * always does the same, so further runs are worth little. What a line seems to add far beyond the
 * whole rise is no evidence.
 */
static double score_of(const struct search *search, double sample, const double *amount)
{
    double rise = amount[HEAD] - amount[BASE];
    if (search->id != MEASURE_OBJECTS)
        return rise;
    return fmin(rise, 2 * search->whole_rise) / sqrt(sample * (amount[BASE] + amount[HEAD]));
}

static char *find_query(const struct comparison *part, const struct change *change, int32_t line)
{
    CLEANUP(map_deinit) struct map sums = {0};
    CLEANUP(id_list_deinit) id_list stack = {0};
    const struct blame_side *head = &part->blame.sides[HEAD];
    const char *most = NULL;
    for (size_t i = 0; i < head->view.rows.count; i++) {
        const struct row *row = &head->view.rows.items[i];
        const char *query = work_value(head->view.profile, row->context, WORK_QUERY);
        if (head->charges[i].own != change->id || !query || !row->amount.value)
            continue;
        blame_unfold(head, i, &stack);
        if (head->view.sites.all.items[stack.items[head->charges[i].depth]].line != line)
            continue;
        uint64_t sum = map_get_number(&sums, (uintptr_t)query) + row->amount.value;
        map_put_number(&sums, (uintptr_t)query, sum);
        most = sum >= map_get_number(&sums, (uintptr_t)most) ? query : most;
    }
    return most ? xstrdup(most) : NULL;
}

static void add_lines(rise_list *rises, const struct search *search, const struct change *change)
{
    const struct comparison *part = search->part;
    enum measure_id id = search->id;
    double least = MIN_SHARE * search->whole_rise, sample = typical_sample(part, change);
    const char *name = method_of_change(part, change)->name;
    CLEANUP(explanation_deinit) struct explanation explanation;
    explanation_init(&explanation, part, change);
    if (!explanation.lines.count)
        vec_push(&explanation.lines,
                 (struct portion){.time = {change->time[BASE], change->time[HEAD]}});
    vec_for_each (portion, &explanation.lines) {
        const struct site *site = portion->line;
        double score = score_of(search, sample, portion->time);
        if (portion->time[HEAD] - portion->time[BASE] < least || name[0] == '[' ||
            (id == MEASURE_OBJECTS && score < MIN_SCORE))
            continue;
        vec_push(rises,
                 (struct rise){xstrdup(name),
                               site ? xstrdup(site->place) : NULL,
                               site ? site->line : 0,
                               site && id != MEASURE_OBJECTS ? find_query(part, change, site->line)
                                                             : NULL,
                               {portion->time[BASE], portion->time[HEAD]},
                               score});
    }
}

static int surest_first(const void *a, const void *b)
{
    const struct rise *one = a, *other = b;
    return (other->score > one->score) - (other->score < one->score);
}

static void keep_first(rise_list *rises, size_t count)
{
    while (rises->count > count) {
        struct rise *rise = &rises->items[--rises->count];
        free(rise->method);
        free(rise->file);
        free(rise->query);
    }
}

rise_list rises_of(const struct comparison *comparison, const struct series series[SIDE_COUNT],
                   enum measure_id id)
{
    rise_list rises = {0};
    CLEANUP(comparison_deinit) struct comparison part = {0};
    if (!comparison_init_of_measure(&part, comparison, series, id))
        return rises;
    struct search search = {&part, id, comparison->measures[id].rise.value};
    for (size_t i = 0; i < part.assessment.changes.count && i < MAX_METHODS; i++)
        if (part.assessment.changes.items[i].time[HEAD] >= MIN_SHARE * search.whole_rise)
            add_lines(&rises, &search, &part.assessment.changes.items[i]);
    vec_sort(&rises, surest_first);
    size_t kept = 0;
    for (double left = ENOUGH_SHARE * search.whole_rise;
         kept < rises.count && kept < MAX_RISES && left > 0; kept++)
        left -= rises.items[kept].amount[HEAD] - rises.items[kept].amount[BASE];
    keep_first(&rises, kept);
    return rises;
}

void rise_list_deinit(rise_list *rises)
{
    keep_first(rises, 0);
    vec_deinit(rises);
}
