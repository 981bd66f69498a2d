/* The part of a profile that a report is about: some of its samples, and some of their frames. */
#pragma once

#include "analysis/idle.h"
#include "analysis/key.h"
#include "analysis/levels.h"
#include "analysis/metrics.h"
#include "analysis/sites.h"

enum frames_shown {
    FRAMES_MIXED,
    FRAMES_RUBY,
    FRAMES_ALL,
};

/* All zeroes selects every sample of time, with mixed frames. */
struct selection {
    const char *metric_name; /* as it was asked for, or NULL; see metric_choose() */
    uint32_t metric;         /* one of the profile's */
    uint32_t beside;         /* a bit for each metric that the rows also have the amounts of */
    enum frames_shown frames;
    VEC(struct condition) where;
    text_list focus;        /* patterns, of which a stack must have one */
    text_list ignore;       /* patterns, of which it must have none */
    uint64_t since_unix_ns; /* 0 for no bound */
    uint64_t until_unix_ns;
    struct key by;
    const bool *processes; /* by the profile's id, those to keep; or NULL */

    /* For the metric of waits. */
    bool only_blocking; /* leaves out those for the GVL */
    bool by_count;      /* ranks by how many they were */

    /*
     * Scripts get every sample, with whole stacks and Ruby's own names. People get no idle time
     * unless they ask, the frame in focus as the root, and the names and paths of sites.h.
     */
    bool for_people;
    bool with_idle;
    bool with_callers; /* of the frame in focus */
};

static inline bool selection_omits_idle(const struct selection *selection)
{
    return selection->for_people && !selection->with_idle;
}

static inline bool selection_has_filter(const struct selection *selection)
{
    return selection->where.count || selection->focus.count || selection->ignore.count ||
           selection->since_unix_ns || selection->until_unix_ns || selection->processes;
}

struct amount {
    uint64_t count;
    uint64_t weight; /* in the unit of the view's metric */
    uint64_t value;  /* what reports rank by: the weight, or the count where that alone is known */
    enum unit unit;  /* of `value` */
};

/* Both must be of one view. */
static inline void amount_add(struct amount *to, const struct amount *amount)
{
    to->count += amount->count;
    to->weight += amount->weight;
    to->value += amount->value;
    to->unit = amount->unit;
}

/* The selected samples that look the same. */
struct row {
    struct amount amount;
    uint64_t waits; /* how often a thread blocked there; in a view of time */
    uint32_t context;
    uint32_t stack; /* one of those that show the same frames */
    enum thread_state state;
    uint32_t group;
    uint32_t number; /* its index in the view that made it */
    bool is_idle;
};

/* The rows that have one value for the key of --by. */
struct group {
    struct amount amount;
    uint64_t waits;    /* a group may have these, and no rows */
    const char *value; /* NULL for those that have none */
    uint32_t site;     /* a marker named for it */
    id_list rows;
};

/*
 * It shows one metric. Of a level it has each process's last reading in the period: the samples of
 * that process with the latest start.
 */
struct view {
    const struct profile *profile;
    const struct selection *selection;
    const struct metric *metric;
    uint32_t waits_metric;    /* METRIC_TIME if the profile has no waits */
    const struct view *whole; /* what it is a part of, or NULL */
    struct sites sites;
    VEC(struct row) rows;
    VEC(struct row) wait_rows; /* places where threads blocked, but where no time was sampled */
    VEC(struct group) groups;  /* empty without --by */
    struct amount total;
    struct amount unfiltered; /* without the idle time that the selection omits */
    struct amount idle; /* that passes the filters; in `total` unless the selection omits it */
    struct amount by_state[STATE_COUNT];

    bool *shown; /* by frame, as are the next two */
    bool *focused;
    bool *ignored;
    bool *selected_runs; /* by run */
    uint64_t since_ns, until_ns;
    struct levels levels;
    VEC(struct amount) beside; /* by row, and then by metric */
    struct map row_index;
    struct idle idleness;
};

/* The profile and the selection must outlive it. Call view_deinit() after a failure too. */
bool view_init(struct view *view, const struct profile *profile, const struct selection *selection,
               struct error *err);
void view_deinit(struct view *view);

/* Every sample of time, with mixed frames. */
void view_init_all(struct view *view, const struct profile *profile);

/* For `part`, which holds just what `whole` selects. It tells the filters and totals of `whole`. */
void view_init_part(struct view *view, const struct profile *part, const struct view *whole);

/* The view with the same selection whose profile also has the samples that are left out. */
static inline const struct view *view_whole(const struct view *view)
{
    return view->whole ?: view;
}

/* Replaces `sites` with the frames of `stack` that are shown, from root to leaf. */
void view_unfold(const struct view *view, uint32_t stack, id_list *sites);

/* Where a report begins a stack from view_unfold(): for people, at the outermost frame in focus. */
size_t view_root_depth(const struct view *view, const id_list *sites);

/* Cuts a sample to --since and --until. Returns false if nothing is left of it. */
bool view_clip(const struct view *view, struct sample *sample);

/* For a sample of time, or a wait. */
static inline bool view_is_idle(const struct view *view, const struct sample *sample)
{
    return idle_holds(&view->idleness, sample);
}

/* Whether a sample of any metric passes the filters, and is not omitted as idle. It clips it too.
 */
bool view_passes(const struct view *view, struct sample *sample);

/* The row of a sample, which it also clips, or NULL if that is not selected. */
const struct row *view_find_row(const struct view *view, struct sample *sample);

/* Whether it is of a metric in `beside`, and in a row. It clips it too. */
bool view_has_beside(const struct view *view, struct sample *sample);

/* Of the view's own metric, or of one in `beside`. A row may have only the latter. */
static inline struct amount view_amount_of(const struct view *view, const struct row *row,
                                           uint32_t metric)
{
    return metric == view->selection->metric
               ? row->amount
               : view->beside.items[row->number * view->profile->metrics.count + metric];
}

/* Whether a reading of memory passes the filters on time and on processes. */
bool view_has_reading(const struct view *view, uint32_t process, uint64_t start_ns);

struct amount view_amount(const struct view *view, const struct sample *sample);

static inline bool view_is_of_time(const struct view *view)
{
    return view->selection->metric == METRIC_TIME;
}

static inline bool view_has_amount(const struct view *view)
{
    return view->total.count || view->total.value;
}

static inline bool view_counts_waits(const struct view *view)
{
    return view->waits_metric != METRIC_TIME && view_is_of_time(view);
}

/* Whether it is of objects that were allocated or are retained, or of their bytes. */
static inline bool view_is_of_objects(const struct view *view)
{
    return view->profile->mode != MODE_FAULTS &&
           memory_metric_of(view->profile, view->selection->metric) < MEMORY_METRIC_COUNT;
}

/* Whether it goes by counts, as when its weights are made up like those of collapsed stacks. */
static inline bool view_is_unweighted(const struct view *view)
{
    return view->selection->by_count || (view_is_of_time(view) && view->profile->unweighted);
}

/* The value of a key as it is shown: for people, the path of a `require` is short. */
const char *view_shown_value(const struct view *view, const char *key, const char *value);

/* A time, a size or a count. */
struct formatted format_in_unit(enum unit unit, uint64_t value);

static inline struct formatted view_format(const struct view *view, uint64_t value)
{
    return format_in_unit(view->total.unit, value);
}

static inline double view_percent(const struct view *view, uint64_t value)
{
    return view->total.value ? 100.0 * (double)value / (double)view->total.value : 0;
}

const char *frames_shown_name(enum frames_shown frames);
