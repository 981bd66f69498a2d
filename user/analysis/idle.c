#include "analysis/idle.h"

#include "base/text.h"
#include "hash.h"

/* A thread that spends this much of its time in one place is taken to live there. */
#define DWELLING_PERCENT 90

enum process_flag {
    PROCESS_HAS_THREADS = 1 << 0,             /* beside its main one */
    PROCESS_HAS_APPLICATION_THREADS = 1 << 1, /* and not just such as Timeout's */
    PROCESS_SERVES = 1 << 2,                  /* requests or jobs */
};

enum measure {
    TIME_IN_ALL,
    TIME_WITHIN,
    TIME_PAUSING,
};

static bool is_off_cpu(enum thread_state state)
{
    return state >= STATE_GVL_WAIT && state <= STATE_CPU_WAIT;
}

/* A thread that was woken has work, which it holds up; but nothing waits for a reaper to wake. */
static bool is_still_waiting(enum wait_kind kind, enum thread_state state)
{
    return kind == WAIT_SLEEP || (state != STATE_GVL_WAIT && state != STATE_CPU_WAIT);
}

static bool has_work(const struct profile *profile, const struct context *context,
                     enum work_key key)
{
    return profile_label_value(profile, context->work, work_key_name(key)) != NULL;
}

static bool is_serving(const struct profile *profile, const struct context *context)
{
    return has_work(profile, context, WORK_ENDPOINT) || has_work(profile, context, WORK_JOB);
}

/* A `require` says nothing: `bin/rails server` runs its whole life within one. */
static bool is_at_work(const struct profile *profile, const struct context *context)
{
    return is_serving(profile, context) || has_work(profile, context, WORK_TEST) ||
           has_work(profile, context, WORK_QUERY);
}

/* Another profiler's file may not tell threads apart, and then has only this one. */
static bool is_main(const struct profile *profile, const struct context *context)
{
    if (context->tid && context->tid == profile->processes.items[context->process].pid)
        return true;
    const char *name = profile_text(profile, context->thread_name);
    return name ? text_equal(name, "main") : !context->tid && !context->thread;
}

static uint64_t process_key(const struct profile *profile, const struct context *context)
{
    const struct process *process = &profile->processes.items[context->process];
    return hash_pair(process->pid, process->identity);
}

static uint64_t time_key(const struct profile *profile, const struct context *context,
                         enum measure measure, uint64_t step)
{
    uint64_t thread = hash_mix(process_key(profile, context), context->thread ?: context->tid);
    return hash_mix(hash_mix(thread, measure), step);
}

static uint64_t last_step(const struct wait_shape *shape)
{
    return shape->steps[shape->step_count - 1];
}

static const struct wait_shape *shape_of(const struct idle *idle, uint32_t stack)
{
    uint64_t number = map_get_number(&idle->shape_index, stack);
    return number ? &idle->shapes.items[number - 1] : NULL;
}

static void read_shapes(struct idle *idle)
{
    CLEANUP(shape_reader_deinit) struct shape_reader reader;
    shape_reader_init(&reader, idle->profile);
    vec_for_each (sample, &idle->profile->samples) {
        if (shape_of(idle, sample->stack))
            continue;
        vec_push(&idle->shapes, wait_shape_of(&reader, sample->stack));
        map_put_number(&idle->shape_index, sample->stack, idle->shapes.count);
    }
}

/* Never zero, and in the order of the lines. */
static uint64_t line_rank(const struct wait_shape *shape)
{
    return (uint64_t)((int64_t)shape->line - INT32_MIN) + 1;
}

static void find_takers(struct idle *idle)
{
    vec_for_each (shape, &idle->shapes) {
        if (!shape->is_outermost || (shape->kind != WAIT_QUEUE && shape->kind != WAIT_ACCEPT))
            continue;
        uint64_t known = map_get_number(&idle->evidence.takers, last_step(shape));
        if (!known || line_rank(shape) < known)
            map_put_number(&idle->evidence.takers, last_step(shape), line_rank(shape));
    }
}

static void add_to(struct map *sums, uint64_t key, uint64_t amount)
{
    if (amount)
        map_put_number(sums, key, map_get_number(sums, key) + amount);
}

/* What the samples of one context add up to. */
struct context_sum {
    uint64_t time;
    bool is_sampled;
    bool has_application;
};

static void add_context(struct idle *idle, const struct context *context,
                        const struct context_sum *sum)
{
    const struct profile *profile = idle->profile;
    add_to(&idle->evidence.times, time_key(profile, context, TIME_IN_ALL, 0), sum->time);
    uint64_t key = process_key(profile, context);
    uint64_t flags = map_get_number(&idle->evidence.processes, key);
    if (!is_main(profile, context))
        flags |= PROCESS_HAS_THREADS | (sum->has_application ? PROCESS_HAS_APPLICATION_THREADS : 0);
    flags |= is_serving(profile, context) ? PROCESS_SERVES : 0;
    if (flags)
        map_put_number(&idle->evidence.processes, key, flags);
}

static void add_time(struct idle *idle, const struct sample *sample, const struct wait_shape *shape,
                     const struct map *waiting_steps)
{
    const struct profile *profile = idle->profile;
    const struct context *context = &profile->contexts.items[sample->context];
    struct map *times = &idle->evidence.times;
    for (size_t i = 1; i < shape->step_count; i++)
        if (map_get_number(waiting_steps, shape->steps[i]))
            add_to(times, time_key(profile, context, TIME_WITHIN, shape->steps[i]), sample->weight);
    if (shape->is_outermost && (shape->kind == WAIT_SLEEP || shape->kind == WAIT_SELECT))
        add_to(times, time_key(profile, context, TIME_PAUSING, last_step(shape)), sample->weight);
}

static void weigh_threads(struct idle *idle)
{
    const struct profile *profile = idle->profile;
    CLEANUP(map_deinit) struct map waiting_steps = {0};
    vec_for_each (shape, &idle->shapes)
        if (shape->is_outermost)
            map_put_number(&waiting_steps, last_step(shape), true);

    AUTO_FREE struct context_sum *sums = xcalloc(profile->contexts.count, sizeof(*sums));
    vec_for_each (sample, &profile->samples) {
        const struct wait_shape *shape = shape_of(idle, sample->stack);
        struct context_sum *sum = &sums[sample->context];
        sum->is_sampled = true;
        sum->has_application |= shape->has_application;
        if (sample->metric != METRIC_TIME)
            continue;
        sum->time += sample->weight;
        add_time(idle, sample, shape, &waiting_steps);
    }
    for (size_t id = 0; id < profile->contexts.count; id++)
        if (sums[id].is_sampled)
            add_context(idle, &profile->contexts.items[id], &sums[id]);
}

void idle_init(struct idle *idle, const struct profile *profile, const struct idle *whole)
{
    *idle = (struct idle){.profile = profile, .whole = whole};
    bool has_waits = false;
    vec_for_each (sample, &profile->samples)
        has_waits |= is_off_cpu(sample->state);
    if (!has_waits)
        return;
    read_shapes(idle);
    if (whole)
        return;
    find_takers(idle);
    weigh_threads(idle);
}

void idle_deinit(struct idle *idle)
{
    map_deinit(&idle->evidence.takers);
    map_deinit(&idle->evidence.times);
    map_deinit(&idle->evidence.processes);
    vec_deinit(&idle->shapes);
    map_deinit(&idle->shape_index);
}

static const struct idle_evidence *evidence_of(const struct idle *idle)
{
    return &(idle->whole ?: idle)->evidence;
}

static bool dwells(const struct idle *idle, const struct context *context, enum measure measure,
                   uint64_t step)
{
    const struct map *times = &evidence_of(idle)->times;
    uint64_t all = map_get_number(times, time_key(idle->profile, context, TIME_IN_ALL, 0));
    uint64_t there = map_get_number(times, time_key(idle->profile, context, measure, step));
    return (double)there * 100 >= (double)all * DWELLING_PERCENT;
}

/* Whatever comes after a wait for work, in that step or below it, is the work. */
static bool follows_taking(const struct idle *idle, const struct wait_shape *shape)
{
    const struct map *takers = &evidence_of(idle)->takers;
    for (size_t i = 0; i + 1 < shape->step_count; i++)
        if (map_get_number(takers, shape->steps[i]))
            return true;
    uint64_t first_line = map_get_number(takers, last_step(shape));
    return shape->has_application && first_line &&
           (shape->kind == WAIT_QUEUE ? line_rank(shape) > first_line
                                      : line_rank(shape) >= first_line);
}

/* Whether it is the wait of the loop in which the thread lives. */
static bool is_between_rounds(const struct idle *idle, const struct context *context,
                              const struct wait_shape *shape)
{
    if (!shape->is_outermost || follows_taking(idle, shape))
        return false;
    bool is_in_own_block = shape->step_count == 1;
    if (!is_in_own_block && !(shape->kind == WAIT_QUEUE && shape->is_in_loop) &&
        !dwells(idle, context, TIME_WITHIN, last_step(shape)))
        return false;
    if (shape->kind == WAIT_QUEUE || shape->is_in_loop || !shape->has_application)
        return true;
    /* No frame shows a `while`, and the application's method that sleeps may well be the work. */
    return is_in_own_block &&
           (shape->kind == WAIT_JOIN || dwells(idle, context, TIME_PAUSING, last_step(shape)));
}

bool idle_holds(const struct idle *idle, const struct sample *sample)
{
    const struct wait_shape *shape =
        is_off_cpu(sample->state) ? shape_of(idle, sample->stack) : NULL;
    if (!shape || shape->kind == WAIT_OTHER || !is_still_waiting(shape->kind, sample->state))
        return false;
    const struct profile *profile = idle->profile;
    const struct context *context = &profile->contexts.items[sample->context];
    if (is_at_work(profile, context))
        return false;
    uint64_t process = map_get_number(&evidence_of(idle)->processes, process_key(profile, context));
    if (shape->kind == WAIT_SERVER)
        return true;
    /* In a script, the reactor's wait is all that shows of what its fibers wait for. */
    if (shape->kind == WAIT_REACTOR)
        return process & PROCESS_SERVES;
    if (!is_main(profile, context))
        return shape->kind == WAIT_ACCEPT || is_between_rounds(idle, context, shape);
    if (shape->kind == WAIT_ACCEPT || shape->kind == WAIT_JOIN)
        return process & PROCESS_HAS_THREADS;
    return (process & PROCESS_HAS_APPLICATION_THREADS) && shape->step_count == 1 &&
           is_between_rounds(idle, context, shape);
}
