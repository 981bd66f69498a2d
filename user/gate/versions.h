/* The gems, and the Ruby, whose versions differ between two sides. */
#pragma once

#include "analysis/view.h"
#include "gate/series.h"

struct version_change {
    const char *name; /* "ruby" for Ruby itself */
    char *version[SIDE_COUNT];
};

typedef VEC(struct version_change) version_changes;

/* By name. It knows only the gems that have a frame on both sides. The views must outlive it. */
version_changes version_changes_of(const struct view *base, const struct view *head);
void version_changes_deinit(version_changes *changes);

bool version_has_changed(const version_changes *changes, const char *gem);
