/*
 * Matches the methods of two sides, and charges every sample of every run to one of them.
 *
 * A sample is charged to the innermost method of code that may have changed: the application's, or
 * that of a gem whose version differs between the sides. So a method answers for its blocks, and
 * for the C methods and libraries that it calls. Under top-level code, which would answer for
 * everything, the innermost Ruby method does.
 */
#pragma once

#include "analysis/view.h"
#include "gate/contexts.h"
#include "gate/verdict.h"
#include "gate/versions.h"

struct method {
    const char *name;
    const char *former_name; /* in the base, if it seems to have been renamed; else NULL */
    const struct site *site[SIDE_COUNT]; /* where it begins; NULL on a side that lacks it */
};

/* What is known of a site. */
struct identity {
    const char *name;      /* its method's, interned: equal names are the same pointer */
    uint32_t method;       /* 0 until something is charged to it */
    bool may_have_changed; /* code that may have changed */
};

/* What a row is charged to. */
struct charge {
    uint32_t own;      /* method */
    uint32_t gc_apart; /* the same, or else the collector */
    uint32_t depth;    /* of the frame of `own`, among those that the view shows */
    uint32_t contexts[CONTEXT_KEYS];
};

struct blame_side {
    struct selection selection; /* with this side's id of the metric */
    struct view view;
    struct identity *identities; /* by site */
    struct charge *charges;      /* by row */
    VEC(struct observation) runs;
};

struct blame {
    struct blame_side sides[SIDE_COUNT];
    VEC(struct method) methods; /* the first is blank */
    struct contexts contexts;
    version_changes versions;
    struct strings names;
    struct map index;
};

/*
 * Its arguments must outlive it. A selection of blocking waits is of their metric. Call
 * blame_deinit() after a failure too.
 */
bool blame_init(struct blame *blame, const struct series series[SIDE_COUNT],
                const struct selection *selection, struct error *err);
void blame_deinit(struct blame *blame);

/* All its runs. */
struct dataset blame_dataset(const struct blame *blame, bool paired);

/* Replaces `sites` with the frames of a row, from root to leaf. There is at least one. */
void blame_unfold(const struct blame_side *side, size_t row, id_list *sites);

/* Whether the site is Ruby code other than the core methods that are written in Ruby. */
bool site_is_ruby_method(const struct site *site);
