#include "analysis/view.h"

#include <string.h>

#include "analysis/gems.h"
#include "analysis/pattern.h"
#include "base/text.h"
#include "hash.h"

/* In a map, whose values cannot be 0, this stands for a stack or a row that is not selected. */
#define LEFT_OUT UINT64_MAX
#define OMITTED_AS_IDLE (LEFT_OUT - 1)

/* What is needed only while the rows are made. */
struct builder {
    struct view *view;
    struct map stand_ins;   /* stack to 1 + the first stack that shows the same frames */
    struct map appearances; /* hash of the frames shown, to the same */
    struct map rows;        /* as view.row_index, but by stand-in */
    struct map groups;      /* marker's name to 1 + group */
    struct map wait_rows;   /* as `rows`, for view.wait_rows */
};

static void builder_deinit(struct builder *builder)
{
    map_deinit(&builder->stand_ins);
    map_deinit(&builder->appearances);
    map_deinit(&builder->rows);
    map_deinit(&builder->groups);
    map_deinit(&builder->wait_rows);
}

static bool match_all(const struct sites *sites, const text_list *patterns, bool *matched,
                      struct error *err)
{
    vec_for_each (pattern, patterns)
        if (!pattern_match(sites, *pattern, false, matched, err))
            return false;
    return true;
}

static bool is_shown(const struct site *site, enum frames_shown frames)
{
    if (frames == FRAMES_ALL)
        return true;
    return !(site->flags & FRAME_DISPATCH) && (frames == FRAMES_MIXED || !site_is_native(site));
}

static bool stack_passes(const struct view *view, uint32_t stack)
{
    const struct stack_node *nodes = view->profile->stacks.nodes.items;
    bool focused = view->selection->focus.count == 0;
    if (focused && !view->selection->ignore.count)
        return true;
    for (uint32_t node = stack; node; node = nodes[node].parent) {
        if (view->ignored[nodes[node].frame])
            return false;
        focused |= view->focused[nodes[node].frame];
    }
    return focused;
}

static bool keeps_process(const struct view *view, uint32_t process)
{
    return !view->selection->processes || view->selection->processes[process];
}

static bool context_passes(const struct view *view, const struct sample *sample)
{
    return keeps_process(view, view->profile->contexts.items[sample->context].process) &&
           (!view->selection->only_blocking || state_is_blocking(sample->state)) &&
           conditions_hold(view->selection->where.items, view->selection->where.count,
                           view->profile, sample->context, sample->state);
}

static bool is_omitted(const struct view *view, const struct sample *sample)
{
    return selection_omits_idle(view->selection) && view_is_idle(view, sample);
}

bool view_passes(const struct view *view, struct sample *sample)
{
    return view->selected_runs[sample->run] && view_clip(view, sample) &&
           context_passes(view, sample) && stack_passes(view, sample->stack) &&
           !is_omitted(view, sample);
}

static uint64_t find_stand_in(struct builder *builder, uint32_t stack)
{
    const struct view *view = builder->view;
    if (!stack_passes(view, stack))
        return LEFT_OUT;
    const struct stack_node *nodes = view->profile->stacks.nodes.items;
    uint64_t hash = 0;
    for (uint32_t node = stack; node; node = nodes[node].parent)
        if (view->shown[nodes[node].frame])
            hash = hash_mix(hash, nodes[node].frame);
    if (!map_get_number(&builder->appearances, hash))
        map_put_number(&builder->appearances, hash, stack + 1ULL);
    return map_get_number(&builder->appearances, hash);
}

const char *view_shown_value(const struct view *view, const char *key, const char *value)
{
    bool is_path = value && value[0] == '/' && text_equal(key, work_key_name(WORK_REQUIRE));
    return is_path && view->selection->for_people ? sites_short_path(&view->sites, value) : value;
}

static uint32_t group_of(struct builder *builder, const struct sample *sample)
{
    struct view *view = builder->view;
    const struct key *by = &view->selection->by;
    if (by->kind == KEY_NONE)
        return 0;
    struct formatted room;
    const char *value = key_value(by, view->profile, sample->context, sample->state, &room);
    struct strings *strings = &view->sites.strings;
    uint32_t id = value ? strings_intern(strings, value, strlen(value)) : 0;
    if (!map_get_number(&builder->groups, id)) {
        AUTO_FREE char *name =
            xasprintf("[%s=%s]", by->name, view_shown_value(view, by->name, value) ?: "(none)");
        uint32_t site = sites_add_marker(&view->sites, name, CATEGORY_OTHER);
        vec_push(&view->groups, (struct group){.value = strings->texts.items[id], .site = site});
        map_put_number(&builder->groups, id, view->groups.count);
    }
    return (uint32_t)map_get_number(&builder->groups, id) - 1;
}

static uint64_t row_key(const struct sample *sample, uint64_t stack)
{
    return stack << 32 | (sample->context * STATE_COUNT + (uint32_t)sample->state);
}

/* Returns 1 + the stack that stands in for the sample's, or LEFT_OUT. */
static uint64_t select_stack(struct builder *builder, const struct sample *sample)
{
    if (!context_passes(builder->view, sample))
        return LEFT_OUT;
    if (!map_get_number(&builder->stand_ins, sample->stack))
        map_put_number(&builder->stand_ins, sample->stack, find_stand_in(builder, sample->stack));
    return map_get_number(&builder->stand_ins, sample->stack);
}

static struct row new_row(struct builder *builder, const struct sample *sample, uint64_t stand_in)
{
    return (struct row){.context = sample->context,
                        .stack = (uint32_t)(stand_in - 1),
                        .state = sample->state,
                        .group = group_of(builder, sample),
                        .number = (uint32_t)builder->view->rows.count,
                        .is_idle = view_is_idle(builder->view, sample)};
}

/* Returns 1 + the row's index, LEFT_OUT or OMITTED_AS_IDLE. */
static uint64_t make_row(struct builder *builder, const struct sample *sample)
{
    struct view *view = builder->view;
    uint64_t stand_in = select_stack(builder, sample);
    if (stand_in == LEFT_OUT)
        return LEFT_OUT;
    if (is_omitted(view, sample))
        return OMITTED_AS_IDLE;

    uint64_t key = row_key(sample, stand_in - 1);
    if (!map_get_number(&builder->rows, key)) {
        vec_push(&view->rows, new_row(builder, sample, stand_in));
        map_put_number(&builder->rows, key, view->rows.count);
    }
    return map_get_number(&builder->rows, key);
}

static bool is_wait(const struct view *view, const struct sample *sample)
{
    return sample->metric != METRIC_TIME && sample->metric == view->waits_metric;
}

/*
 * A sample with no exact time was kept or left out whole when its file was loaded. A wait belongs
 * whole to the period in which it began.
 */
bool view_clip(const struct view *view, struct sample *sample)
{
    if (sample->timing != TIMING_EXACT)
        return true;
    if (is_wait(view, sample))
        return sample->start_ns >= view->since_ns && sample->start_ns < view->until_ns;
    uint64_t start = sample->start_ns, end = start + sample_span_ns(view->profile, sample);
    if (start >= view->since_ns && start < view->until_ns && end <= view->until_ns)
        return true;
    start = start > view->since_ns ? start : view->since_ns;
    end = end < view->until_ns ? end : view->until_ns;
    if (start >= end)
        return false;
    double kept = (double)(end - start) / (double)sample->weight;
    sample->count = (uint64_t)((double)sample->count * kept + 0.5);
    sample->start_ns = start;
    sample->weight = end - start;
    return sample->count > 0;
}

struct amount view_amount(const struct view *view, const struct sample *sample)
{
    return (struct amount){.count = sample->count,
                           .weight = sample->weight,
                           .value = view_is_unweighted(view) ? sample->count : sample->weight,
                           .unit = view->total.unit};
}

static bool is_counted(const struct view *view, const struct sample *sample)
{
    return sample->metric == view->selection->metric && levels_count(&view->levels, sample);
}

static bool is_beside(const struct view *view, const struct sample *sample)
{
    return sample->metric != view->selection->metric &&
           view->selection->beside >> sample->metric & 1 && levels_count(&view->levels, sample);
}

/* Returns as make_row() does. It clips the sample. */
static uint64_t find_or_make_row(struct builder *builder, struct sample *sample)
{
    struct view *view = builder->view;
    if (!view->selected_runs[sample->run] || !view_clip(view, sample))
        return LEFT_OUT;
    uint64_t key = row_key(sample, sample->stack);
    uint64_t row = map_get_number(&view->row_index, key);
    if (!row) {
        row = make_row(builder, sample);
        map_put_number(&view->row_index, key, row);
    }
    return row;
}

static void add_beside(struct builder *builder, struct sample sample)
{
    struct view *view = builder->view;
    size_t metrics = view->profile->metrics.count;
    uint64_t row = is_beside(view, &sample) ? find_or_make_row(builder, &sample) : LEFT_OUT;
    while (view->beside.count < view->rows.count * metrics)
        vec_push(&view->beside, (struct amount){0});
    if (row < OMITTED_AS_IDLE)
        amount_add(&view->beside.items[(row - 1) * metrics + sample.metric],
                   &(struct amount){sample.count, sample.weight, sample.weight,
                                    view->profile->metrics.items[sample.metric].unit});
}

static void add_sample(struct builder *builder, struct sample sample)
{
    struct view *view = builder->view;
    if (!is_counted(view, &sample))
        return;
    struct amount amount = view_amount(view, &sample);
    if (!is_omitted(view, &sample))
        amount_add(&view->unfiltered, &amount);
    uint64_t row = find_or_make_row(builder, &sample);
    amount = view_amount(view, &sample);
    if (row == OMITTED_AS_IDLE)
        amount_add(&view->idle, &amount);
    else if (row != LEFT_OUT)
        amount_add(&view->rows.items[row - 1].amount, &amount);
}

/* By context: one that differs at most in what was awaited, and if possible in having none. */
static uint32_t *find_plain_contexts(const struct profile *profile)
{
    uint32_t *plain = xcalloc(profile->contexts.count, sizeof(*plain));
    CLEANUP(map_deinit) struct map known = {0};
    for (int awaits = false; awaits <= true; awaits++) {
        for (uint32_t id = 0; id < profile->contexts.count; id++) {
            struct context context = profile->contexts.items[id];
            if ((context.awaited != 0) != awaits)
                continue;
            context.awaited = 0;
            uint64_t key = hash_bytes(0, &context, sizeof(context));
            if (!map_get_number(&known, key))
                map_put_number(&known, key, id + 1ULL);
            plain[id] = (uint32_t)map_get_number(&known, key) - 1;
        }
    }
    return plain;
}

/* The row of time that has the wait's thread, state and frames; or else one of `wait_rows`. */
static struct row *row_of_wait(struct builder *builder, struct sample wait, uint32_t plain_context)
{
    struct view *view = builder->view;
    uint64_t stand_in = select_stack(builder, &wait);
    if (stand_in == LEFT_OUT || is_omitted(view, &wait))
        return NULL;
    uint64_t row = map_get_number(&builder->rows, row_key(&wait, stand_in - 1));
    wait.context = plain_context;
    uint64_t key = row_key(&wait, stand_in - 1);
    row = row ?: map_get_number(&builder->rows, key);
    if (row)
        return &view->rows.items[row - 1];
    if (!map_get_number(&builder->wait_rows, key)) {
        vec_push(&view->wait_rows, new_row(builder, &wait, stand_in));
        map_put_number(&builder->wait_rows, key, view->wait_rows.count);
    }
    return &view->wait_rows.items[map_get_number(&builder->wait_rows, key) - 1];
}

static void count_waits(struct builder *builder)
{
    struct view *view = builder->view;
    if (!view_counts_waits(view))
        return;
    AUTO_FREE uint32_t *plain = find_plain_contexts(view->profile);
    vec_for_each (sample, &view->profile->samples) {
        struct sample wait = *sample;
        if (!is_wait(view, &wait) || !view->selected_runs[wait.run] || !view_clip(view, &wait))
            continue;
        struct row *row = row_of_wait(builder, wait, plain[wait.context]);
        if (row)
            row->waits += wait.count;
        if (row && view->groups.count)
            view->groups.items[row->group].waits += wait.count;
    }
}

static bool *select_runs(const struct profile *profile, const struct selection *selection)
{
    bool *selected = xcalloc(profile->runs.count, sizeof(bool));
    for (uint32_t run = 0; run < profile->runs.count; run++)
        selected[run] =
            conditions_hold_for_run(selection->where.items, selection->where.count, profile, run);
    return selected;
}

static uint64_t since_start(const struct profile *profile, uint64_t unix_ns)
{
    return unix_ns > profile->start_unix_ns ? unix_ns - profile->start_unix_ns : 0;
}

static void prepare(struct view *view, const struct profile *profile,
                    const struct selection *selection, const struct view *whole)
{
    size_t frame_count = profile->frames.count;
    *view = (struct view){.profile = profile,
                          .selection = selection,
                          .whole = whole,
                          .metric = &profile->metrics.items[selection->metric],
                          .shown = xcalloc(frame_count, sizeof(bool)),
                          .focused = xcalloc(frame_count, sizeof(bool)),
                          .ignored = xcalloc(frame_count, sizeof(bool)),
                          .waits_metric = profile_find_metric(profile, METRIC_NAME_WAITS),
                          .selected_runs = select_runs(profile, selection),
                          .since_ns = since_start(profile, selection->since_unix_ns),
                          .until_ns = since_start(profile, selection->until_unix_ns ?: UINT64_MAX)};
    view->total.unit = view_is_unweighted(view) ? UNIT_ITEMS : view->metric->unit;
    view->unfiltered.unit = view->total.unit;
    levels_init(&view->levels, profile, view->since_ns, view->until_ns);
    idle_init(&view->idleness, profile, whole ? &whole->idleness : NULL);
    sites_init(&view->sites, profile, selection->for_people, whole ? &whole->sites : NULL);
    if (selection->for_people)
        gems_find_loaded(&view->sites, profile, view_whole(view)->profile);
    for (size_t frame = 0; frame < frame_count; frame++)
        view->shown[frame] = is_shown(&view->sites.all.items[frame], selection->frames);
}

static void make_rows(struct view *view)
{
    CLEANUP(builder_deinit) struct builder builder = {.view = view};
    vec_for_each (sample, &view->profile->samples)
        add_sample(&builder, *sample);
    for (size_t i = 0; view->selection->beside && i < view->profile->samples.count; i++)
        add_beside(&builder, view->profile->samples.items[i]);
    count_waits(&builder);
    vec_for_each (row, &view->rows) {
        row->amount.unit = view->total.unit;
        amount_add(&view->total, &row->amount);
        amount_add(&view->by_state[row->state], &row->amount);
        if (row->is_idle)
            amount_add(&view->idle, &row->amount);
        if (!view->groups.count)
            continue;
        amount_add(&view->groups.items[row->group].amount, &row->amount);
        vec_push(&view->groups.items[row->group].rows, (uint32_t)(row - view->rows.items));
    }
}

bool view_init(struct view *view, const struct profile *profile, const struct selection *selection,
               struct error *err)
{
    prepare(view, profile, selection, NULL);
    if (!match_all(&view->sites, &selection->focus, view->focused, err) ||
        !match_all(&view->sites, &selection->ignore, view->ignored, err))
        return false;
    make_rows(view);
    return true;
}

void view_init_all(struct view *view, const struct profile *profile)
{
    static const struct selection everything;
    prepare(view, profile, &everything, NULL);
    make_rows(view);
}

static void copy_focus(struct view *view, const struct view *whole)
{
    CLEANUP(map_deinit) struct map methods = {0};
    for (size_t frame = 0; frame < whole->profile->frames.count; frame++)
        if (whole->focused[frame])
            map_put_number(&methods, site_method_key(&whole->sites.all.items[frame]), true);
    for (size_t frame = 0; methods.count && frame < view->profile->frames.count; frame++)
        view->focused[frame] =
            map_get_number(&methods, site_method_key(&view->sites.all.items[frame]));
}

/* The filters must not be applied again: a pattern can stand for other frames among fewer. */
void view_init_part(struct view *view, const struct profile *part, const struct view *whole)
{
    const struct selection *chosen = whole->selection;
    struct selection plain = {.metric = chosen->metric,
                              .beside = chosen->beside,
                              .frames = chosen->frames,
                              .by = chosen->by,
                              .for_people = chosen->for_people,
                              .with_idle = chosen->with_idle};
    prepare(view, part, &plain, whole);
    make_rows(view);
    copy_focus(view, whole);
    view->selection = chosen;
    view->unfiltered = whole->unfiltered;
    view->idle = whole->idle;
}

void view_deinit(struct view *view)
{
    sites_deinit(&view->sites);
    vec_deinit(&view->rows);
    vec_deinit(&view->wait_rows);
    vec_for_each (group, &view->groups)
        vec_deinit(&group->rows);
    vec_deinit(&view->groups);
    map_deinit(&view->row_index);
    idle_deinit(&view->idleness);
    free(view->shown);
    free(view->focused);
    free(view->ignored);
    free(view->selected_runs);
    levels_deinit(&view->levels);
    vec_deinit(&view->beside);
}

void view_unfold(const struct view *view, uint32_t stack, id_list *sites)
{
    stacks_unfold(&view->profile->stacks, stack, sites);
    size_t kept = 0;
    vec_for_each (site, sites)
        if (view->shown[*site])
            sites->items[kept++] = *site;
    sites->count = kept;
}

size_t view_root_depth(const struct view *view, const id_list *sites)
{
    const struct selection *selection = view->selection;
    if (!selection->focus.count || !selection->for_people || selection->with_callers)
        return 0;
    for (size_t depth = 0; depth < sites->count; depth++)
        if (view->focused[sites->items[depth]])
            return depth;
    return 0;
}

static const struct row *find_row(const struct view *view, struct sample *sample)
{
    if (!view->selected_runs[sample->run] || !view_clip(view, sample))
        return NULL;
    uint64_t row = map_get_number(&view->row_index, row_key(sample, sample->stack));
    return row && row < OMITTED_AS_IDLE ? &view->rows.items[row - 1] : NULL;
}

const struct row *view_find_row(const struct view *view, struct sample *sample)
{
    return is_counted(view, sample) ? find_row(view, sample) : NULL;
}

bool view_has_beside(const struct view *view, struct sample *sample)
{
    return is_beside(view, sample) && find_row(view, sample);
}

bool view_has_reading(const struct view *view, uint32_t process, uint64_t start_ns)
{
    const struct selection *selection = view->selection;
    return start_ns >= view->since_ns && start_ns < view->until_ns &&
           keeps_process(view, process) &&
           conditions_hold_for_process(selection->where.items, selection->where.count,
                                       view->profile, process);
}

struct formatted format_in_unit(enum unit unit, uint64_t value)
{
    return unit == UNIT_NANOSECONDS ? format_duration(value)
           : unit == UNIT_BYTES     ? format_bytes(value)
                                    : format_short_count(value);
}

const char *frames_shown_name(enum frames_shown frames)
{
    static const char *const names[] = {
        [FRAMES_MIXED] = "mixed", [FRAMES_RUBY] = "ruby", [FRAMES_ALL] = "all"};
    return names[frames];
}
