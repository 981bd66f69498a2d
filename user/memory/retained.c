#include "memory/retained.h"

#include "base/clock.h"
#include "base/keyed.h"
#include "process/description.h"
#include "profile/copy.h"

/* A reading is written this often, and later each time that the profile grows by a tenth. */
#define REPORT_EVERY_NS (5 * NS_PER_S)
#define REPORT_GROWTH_DIVISOR 10

void retained_deinit(struct retained *retained)
{
    if (retained->aside)
        profile_deinit(retained->aside);
    free(STEAL(retained->aside));
}

bool retained_is_due(const struct retained *retained, const struct survivors *survivors)
{
    uint64_t now = survivors->process->table->now, since_ns = now - retained->reported_ns;
    return since_ns >= REPORT_EVERY_NS &&
           since_ns >= (now - survivors->sink->start_ns) / REPORT_GROWTH_DIVISOR;
}

struct retained_row {
    struct named_sample named;
    uint64_t samples, objects, bytes;
};

struct reading_maker {
    struct table_copier copier;
    uint32_t process;
    VEC(struct retained_row) rows;
    struct map index;
};

static void add_to_reading(struct reading_maker *maker, const allocation_list *list)
{
    vec_for_each (each, list) {
        const struct allocation *allocation = *each;
        if (!allocation->is_retained || allocation->is_held)
            continue;
        struct named_sample named = {allocation->named.context, allocation->named.stack,
                                     .state = allocation->named.state};
        if (allocation->is_aside) {
            named.context = copy_context(&maker->copier, named.context, maker->process);
            named.stack = copy_stack(&maker->copier, named.stack);
        }
        struct retained_row *row =
            vec_keyed(&maker->rows, &maker->index, (uint64_t)named.context << 32 | named.stack,
                      (struct retained_row){.named = named});
        uint64_t objects = allocation->objects * allocation->thinning;
        row->samples++;
        row->objects += objects;
        row->bytes += objects * pool_slot_size(allocation->pool);
    }
}

/* A reading of nothing still has a sample, or the one before would stand. */
void retained_report(struct retained *retained, struct survivors *survivors)
{
    struct profile *profile = survivors->sink->profile;
    retained->reported_ns = survivors->process->table->now;
    if (!survivors->has_seen_marking || !survivors->process->profile_id)
        return;
    struct reading_maker maker = {.copier = {.to = profile, .from = retained->aside},
                                  .process = followed_profile_id(survivors->process)};
    add_to_reading(&maker, &survivors->young);
    add_to_reading(&maker, &survivors->old);
    if (!maker.rows.count) {
        uint32_t context = profile_context(profile, &(struct context){.process = maker.process});
        vec_push(&maker.rows, (struct retained_row){.named.context = context});
    }
    uint64_t now = monotonic_ns();
    vec_for_each (row, &maker.rows) {
        sample_sink_add_memory(survivors->sink, &row->named, now, row->samples,
                               MEMORY_RETAINED_OBJECTS, row->objects);
        sample_sink_add_memory(survivors->sink, &row->named, now, row->samples,
                               MEMORY_RETAINED_BYTES, row->bytes);
    }
    table_copier_deinit(&maker.copier);
    vec_deinit(&maker.rows);
    map_deinit(&maker.index);
}

static void move_aside(const allocation_list *list, struct table_copier *from_profile,
                       struct table_copier *from_aside)
{
    vec_for_each (each, list) {
        struct allocation *allocation = *each;
        struct table_copier *copier = allocation->is_aside ? from_aside : from_profile;
        allocation->named.context = copy_context(copier, allocation->named.context, 0);
        allocation->named.stack = copy_stack(copier, allocation->named.stack);
        allocation->is_aside = true;
    }
}

void retained_set_aside(struct retained *retained, struct survivors *survivors)
{
    map_deinit(&survivors->classes.names);
    struct profile *aside = NULL;
    if (survivors->young.count || survivors->old.count) {
        aside = xmalloc(sizeof(*aside));
        profile_init(aside);
    }
    CLEANUP(table_copier_deinit)
    struct table_copier from_profile = {.to = aside, .from = survivors->sink->profile};
    CLEANUP(table_copier_deinit)
    struct table_copier from_aside = {.to = aside, .from = retained->aside};
    move_aside(&survivors->young, &from_profile, &from_aside);
    move_aside(&survivors->old, &from_profile, &from_aside);
    retained_deinit(retained);
    retained->aside = aside;
}
