/* A view's samples thread by thread, in order of time. */
#pragma once

#include "analysis/view.h"

struct event {
    uint32_t sample; /* in the profile */
    uint32_t row;    /* in the view */
};

/* One thread under one name, whatever labels and kernel tasks it had. */
struct lane {
    const struct context *context; /* one of its contexts */
    const struct event *events;
    size_t event_count;
    uint64_t value;
};

struct timeline {
    const struct view *view;
    VEC(struct lane) lanes; /* by process, then by tid */
    uint32_t *lane_of_context;
    struct event *events;
};

void timeline_init(struct timeline *timeline, const struct view *view);
void timeline_deinit(struct timeline *timeline);

/* The event's sample, cut to the view's period. */
struct sample timeline_sample(const struct timeline *timeline, const struct event *event);
