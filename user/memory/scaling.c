#include "memory/scaling.h"

#include "process/description.h"

/* A ratio of few windows favours whatever allocates slowly, so a stratum waits for many. */
#define RIPE_NS NS_PER_S
#define RIPE_SAMPLES 40
#define MAX_STRATUM_NS (10 * NS_PER_S)

/* No VM allocates this much between two readings. The count of one that has ended may be anything.
 */
#define MAX_GROWTH (1ULL << 40)

static void let_go(struct stratum *stratum)
{
    vec_for_each (held, &stratum->held) {
        (*held)->is_held = false;
        allocation_free_if_done(*held);
    }
    stratum->held.count = 0;
}

void scaling_deinit(struct scaling *scaling)
{
    for (size_t pool = 0; pool < GC_POOLS; pool++) {
        let_go(&scaling->strata[pool]);
        vec_deinit(&scaling->strata[pool].held);
    }
}

void scaling_take_counts(struct scaling *scaling, const struct allocated *counts)
{
    for (size_t pool = 0; pool < GC_POOLS; pool++) {
        __u64 count = counts->by_pool[pool], *counted = &scaling->counted.by_pool[pool];
        if (!scaling->has_begun) {
            scaling->strata[pool].added = *counted = count;
            scaling->strata[pool].since_ns = scaling->process->table->now;
        }
        if (count - *counted < MAX_GROWTH)
            *counted = count;
    }
    scaling->has_begun = true;
}

void scaling_expect_moves(struct scaling *scaling)
{
    for (size_t pool = 0; pool < GC_POOLS; pool++)
        scaling->strata[pool].may_count_moves = true;
}

void scaling_hold(struct scaling *scaling, struct allocation *allocation)
{
    bool counts_pools = ruby_names_vm(&scaling->process->names)->walker.gc.allocated_count > 1;
    vec_push(&scaling->strata[counts_pools ? allocation->pool : 0].held, allocation);
}

static void add(const struct scaling *scaling, const struct named_sample *named, uint64_t time,
                uint64_t samples, uint64_t objects, size_t pool)
{
    sample_sink_add_memory(scaling->sink, named, time, samples, MEMORY_OBJECTS, objects);
    sample_sink_add_memory(scaling->sink, named, time, samples, MEMORY_BYTES,
                           objects * pool_slot_size(pool));
}

static void add_without_stack(struct scaling *scaling, size_t pool, const char *marker)
{
    struct followed_process *process = scaling->process;
    struct profile *profile = scaling->sink->profile;
    uint64_t objects = scaling->counted.by_pool[pool] - scaling->strata[pool].added;
    if (!objects || scaling->omits_unattributed)
        return;
    struct named_sample named = {
        .context =
            profile_context(profile, &(struct context){.process = followed_profile_id(process)}),
        .stack = stacks_push(&profile->stacks, 0, profile_marker(profile, marker, 0)),
    };
    add(scaling, &named, process->table->now, 0, objects, pool);
}

/* Rounding the running sum keeps the total whole. */
static uint64_t add_held(struct scaling *scaling, size_t pool)
{
    struct sample_sink *sink = scaling->sink;
    struct stratum *stratum = &scaling->strata[pool];
    double total = 0, so_far = 0;
    vec_for_each (held, &stratum->held)
        total += (*held)->estimate;
    uint64_t objects = scaling->counted.by_pool[pool] - stratum->added;
    if (stratum->may_count_moves && (double)objects > total)
        objects = (uint64_t)total;
    uint64_t given = 0, samples = 0;
    vec_for_each (held, &stratum->held) {
        struct allocation *allocation = *held;
        so_far += allocation->estimate;
        allocation->objects = (uint64_t)((double)objects * (so_far / total) + 0.5) - given;
        given += allocation->objects;
        if (!allocation->named.context)
            continue;
        add(scaling, &allocation->named, allocation->time, 1, allocation->objects,
            allocation->pool);
        sink->reasons[REASON_CLASS_UNKNOWN] += !allocation->flags;
        if (sink->profile->mode == MODE_ALLOC)
            sample_sink_count(sink, allocation->named.reasons, 1);
        samples++;
    }
    stratum->added += given;
    return samples;
}

static void begin_anew(struct scaling *scaling, size_t pool)
{
    scaling->strata[pool].added = scaling->counted.by_pool[pool];
    scaling->strata[pool].since_ns = scaling->process->table->now;
    scaling->strata[pool].may_count_moves = false;
    let_go(&scaling->strata[pool]);
}

static bool is_due(const struct stratum *stratum, enum scaling_urge urge, uint64_t now)
{
    uint64_t age = now - stratum->since_ns;
    return urge == SCALE_ALL || (urge == SCALE_SAMPLES && stratum->held.count) ||
           age >= MAX_STRATUM_NS || (age >= RIPE_NS && stratum->held.count >= RIPE_SAMPLES);
}

bool scaling_is_ripe(const struct scaling *scaling)
{
    for (size_t pool = 0; pool < GC_POOLS; pool++)
        if (is_due(&scaling->strata[pool], SCALE_IF_RIPE, scaling->process->table->now))
            return true;
    return false;
}

uint64_t scaling_step(struct scaling *scaling, enum scaling_urge urge)
{
    uint64_t samples = 0;
    for (size_t pool = 0; pool < GC_POOLS; pool++) {
        if (!is_due(&scaling->strata[pool], urge, scaling->process->table->now))
            continue;
        samples += add_held(scaling, pool);
        add_without_stack(scaling, pool, MARKER_UNATTRIBUTED);
        begin_anew(scaling, pool);
    }
    return samples;
}

void scaling_skip_to_now(struct scaling *scaling)
{
    for (size_t pool = 0; pool < GC_POOLS; pool++) {
        add_without_stack(scaling, pool, MARKER_ATTACHING);
        begin_anew(scaling, pool);
    }
}
