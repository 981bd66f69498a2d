#include "analysis/timeline.h"

#include <string.h>

#include "base/compare.h"
#include "hash.h"

/* A thread with no name is titled by its tid, which on M:N threads changes all the time. */
static uint64_t lane_key(const struct profile *profile, const struct context *context)
{
    struct formatted room;
    const char *title = thread_title(profile, context, &room);
    uint64_t key = hash_pair(context->process, context->thread ?: context->tid);
    return title && title != room.text ? hash_bytes(key, title, strlen(title)) : key;
}

static int compare_lanes(const void *first, const void *second)
{
    const struct context *a = ((const struct lane *)first)->context;
    const struct context *b = ((const struct lane *)second)->context;
    return compare_numbers(a->process, b->process) ?: compare_numbers(a->tid, b->tid) ?: compare_numbers(a->thread, b->thread) ?: compare_numbers(a->thread_name, b->thread_name);
}

static void find_lanes(struct timeline *timeline)
{
    const struct profile *profile = timeline->view->profile;
    CLEANUP(map_deinit) struct map index = {0};
    AUTO_FREE uint64_t *keys = xcalloc(profile->contexts.count, sizeof(*keys));
    for (size_t i = 0; i < profile->contexts.count; i++)
        keys[i] = lane_key(profile, &profile->contexts.items[i]);
    vec_for_each (row, &timeline->view->rows) {
        const struct context *context = &profile->contexts.items[row->context];
        if (!map_get_number(&index, keys[row->context])) {
            vec_push(&timeline->lanes, (struct lane){.context = context});
            map_put_number(&index, keys[row->context], timeline->lanes.count);
        }
        struct lane *lane = &timeline->lanes.items[map_get_number(&index, keys[row->context]) - 1];
        lane->value += row->amount.value;
        if (context->thread_name && (context > lane->context || !lane->context->thread_name))
            lane->context = context;
    }
    vec_sort(&timeline->lanes, compare_lanes);

    for (size_t i = 0; i < timeline->lanes.count; i++)
        map_put_number(&index, lane_key(profile, timeline->lanes.items[i].context), i + 1);
    for (size_t i = 0; i < profile->contexts.count; i++)
        timeline->lane_of_context[i] = (uint32_t)map_get_number(&index, keys[i]) - 1;
}

static int compare_events(const void *first, const void *second, void *samples)
{
    const struct event *a = first, *b = second;
    const struct sample *all = samples;
    return compare_numbers(all[a->sample].start_ns, all[b->sample].start_ns)
               ?: compare_numbers(a->sample, b->sample);
}

/* A recording's samples are in order already, but for those of long waits. */
static void sort_events(struct event *events, size_t count, struct sample *samples)
{
    for (size_t i = 1; i < count; i++) {
        if (compare_events(&events[i - 1], &events[i], samples) > 0) {
            qsort_r(events, count, sizeof(*events), compare_events, samples);
            return;
        }
    }
}

void timeline_init(struct timeline *timeline, const struct view *view)
{
    const struct profile *profile = view->profile;
    *timeline =
        (struct timeline){.view = view,
                          .lane_of_context = xcalloc(profile->contexts.count, sizeof(uint32_t)),
                          .events = xcalloc(profile->samples.count, sizeof(struct event))};
    find_lanes(timeline);

    /* Each lane gets room for all its thread's samples, selected or not. */
    AUTO_FREE size_t *starts = xcalloc(timeline->lanes.count + 1, sizeof(*starts));
    vec_for_each (sample, &profile->samples)
        if (timeline->lane_of_context[sample->context] < timeline->lanes.count)
            starts[timeline->lane_of_context[sample->context] + 1]++;
    for (size_t i = 0; i < timeline->lanes.count; i++)
        starts[i + 1] += starts[i];

    for (uint32_t i = 0; i < profile->samples.count; i++) {
        struct sample sample = profile->samples.items[i];
        const struct row *row = view_find_row(view, &sample);
        if (!row)
            continue;
        uint32_t lane = timeline->lane_of_context[sample.context];
        timeline->events[starts[lane] + timeline->lanes.items[lane].event_count++] =
            (struct event){.sample = i, .row = (uint32_t)(row - view->rows.items)};
    }
    for (size_t i = 0; i < timeline->lanes.count; i++) {
        struct lane *lane = &timeline->lanes.items[i];
        sort_events(timeline->events + starts[i], lane->event_count, profile->samples.items);
        lane->events = timeline->events + starts[i];
    }
}

void timeline_deinit(struct timeline *timeline)
{
    vec_deinit(&timeline->lanes);
    free(timeline->lane_of_context);
    free(timeline->events);
}

struct sample timeline_sample(const struct timeline *timeline, const struct event *event)
{
    struct sample sample = timeline->view->profile->samples.items[event->sample];
    view_clip(timeline->view, &sample);
    return sample;
}
