/* A Ruby and its forks, which inherit its breakpoints and so share its windows. */
#pragma once

#include "memory/breakpoints.h"
#include "memory/retained.h"
#include "memory/scaling.h"
#include "memory/windows.h"

/* A process whose allocations are sampled. */
struct member_process {
    struct followed_process *process;
    struct family *family; /* NULL until its allocator has been found, and after a failure */
    uint64_t covered_ns[MAX_BREAKPOINTS]; /* a fork made after this inherits that breakpoint */
    bool has_failed;
    bool has_run;              /* since the last window */
    bool has_marked;           /* since its survivors were looked at */
    uint64_t counted_at_first; /* objects, when its allocator was first sought */

    /* Of the open window. */
    allocation_list unweighed;
    uint64_t stalled_ns;
    struct map caches; /* by address: the markings and the pools in use, as last seen */

    struct scaling scaling;
    struct survivors survivors;
    struct retained retained;
};

struct family {
    VEC(struct member_process *) members;
    struct allocator allocator;
    struct breakpoints breakpoints;
    struct windows windows;
    uint64_t new_instruction; /* that stores a page, and has no breakpoint yet; or zero */
    bool learns;              /* the first breakpoint does not see every refill */
    bool always_watches;      /* and there is no room for those that would */
    bool is_continuous;       /* the breakpoints have stayed on since the last window */
};

/*
 * With no member yet. With `draws_objects` its breakpoints see no refills, but each object of the
 * main Ractor in as many of the smallest pools as there is room for.
 */
struct family *family_create(struct sampler *sampler, const struct ruby_vm *vm,
                             const struct allocator *allocator, uint32_t rate, bool draws_objects);
void family_destroy(struct family *family);

/* `parent` is the member that forked it, or NULL. It has joined even after a failure. */
bool family_join(struct family *family, struct member_process *member,
                 const struct member_process *parent, struct error *err);
void family_leave(struct member_process *member);

/* Gives `new_instruction` a breakpoint. Only the lack of a second one is a failure. */
bool family_learn(struct family *family, struct error *err);

/*
 * Whether a refill is a fair draw. The first of a pool after a GC is not: the collector has taken
 * the page back, so it falls on whatever comes next. Call it for each refill, in order.
 */
bool member_refill_is_fair(struct member_process *member, const struct refill *refill);

void family_open_window(struct family *family);

/* Once this returns, all of the window's samples can be drained. */
void family_close_window(struct family *family);

/* Hands the window's samples over to be scaled, as if it had ended at `now`. */
void member_weigh(struct member_process *member, uint64_t now);
