#include "memory/family.h"

#include "arch_machine.h"
#include "base/clock.h"
#include "process/memory.h"
#include "ruby/gc_counts.h"
#include "walk/ruby_allocator.h"

/* One window in so many looks for further instructions, at the price of a second trap. */
#define WINDOWS_PER_SEARCH 8

/* A fork copies its breakpoints before its memory, and is announced only after that. */
#define FORK_MARGIN_NS (50 * NS_PER_MS)

#define MAX_CACHES 1024

static void watch_free_lists(struct family *family)
{
    const struct allocator *allocator = &family->allocator;
    size_t room = MAX_BREAKPOINTS - family->breakpoints.sampler->reserved_breakpoints;
    uint64_t list = allocator->main_cache - allocator->list_distance;
    for (size_t pool = 0; pool < allocator->pools && pool < room; pool++, list += allocator->stride)
        breakpoints_add(&family->breakpoints, (struct breakpoint_place){list, false});
    family->always_watches = true;
}

struct family *family_create(struct sampler *sampler, const struct ruby_vm *vm,
                             const struct allocator *allocator, uint32_t rate, bool draws_objects)
{
    uint64_t now = monotonic_ns();
    struct family *family = xmalloc(sizeof(*family));
    *family = (struct family){
        .allocator = *allocator,
        .breakpoints = {.sampler = sampler},
        .windows = {.rate = rate, .random = now},
        .learns = !draws_objects && (vm->walker.thread.ractor || ARCH_STORE_AHEAD_OF_WATCHPOINT),
    };
    family->allocator.wakes_at_refill = family->learns;
    if (draws_objects)
        watch_free_lists(family);
    else
        breakpoints_add(&family->breakpoints,
                        (struct breakpoint_place){allocator->main_cache, false});
    windows_plan(&family->windows, now, 0);
    return family;
}

void family_destroy(struct family *family)
{
    breakpoints_deinit(&family->breakpoints);
    vec_deinit(&family->members);
    free(family);
}

static void publish_allocator(const struct family *family, const struct member_process *member)
{
    struct sampler *sampler = family->breakpoints.sampler;
    sampler->ops->allocations->set_allocator(sampler, member->process->serial, &family->allocator);
}

static bool cover(struct family *family, struct member_process *member, size_t index,
                  struct error *err)
{
    bool covered = !followed_is_current(member->process) ||
                   breakpoints_cover(&family->breakpoints, index, member->process->pid, err);
    member->covered_ns[index] = monotonic_ns();
    return covered;
}

bool family_join(struct family *family, struct member_process *member,
                 const struct member_process *parent, struct error *err)
{
    member->family = family;
    member->has_run = true;
    vec_push(&family->members, member);
    publish_allocator(family, member);
    for (size_t i = 0; i < family->breakpoints.count; i++) {
        if (parent && member->process->start_time > parent->covered_ns[i] + FORK_MARGIN_NS)
            continue;
        /* A fork that may have inherited it need not have room for it again. */
        bool may_have_it =
            parent && member->process->start_time > family->breakpoints.list[i].added_ns;
        if (!cover(family, member, i, err) && !may_have_it)
            return false;
    }
    return true;
}

void family_leave(struct member_process *member)
{
    struct family *family = STEAL(member->family);
    vec_for_each (each, &family->members)
        if (*each == member)
            *each = family->members.items[--family->members.count];
}

bool family_learn(struct family *family, struct error *err)
{
    struct breakpoints *breakpoints = &family->breakpoints;
    /* The first then stands in for the missing one, in the pool of the smallest slots. */
    if (!ARCH_STORE_AHEAD_OF_WATCHPOINT &&
        breakpoints->count + breakpoints->sampler->reserved_breakpoints >= MAX_BREAKPOINTS) {
        family->new_instruction = 0;
        family->learns = family->is_continuous = false;
        family->always_watches = true;
        return true;
    }
    breakpoints_add(breakpoints, (struct breakpoint_place){family->new_instruction, true});
    family->new_instruction = 0;
    family->learns = breakpoints->count < MAX_BREAKPOINTS;
    family->allocator.wakes_at_refill = false;
    bool covered = true;
    vec_for_each (member, &family->members) {
        publish_allocator(family, *member);
        covered = covered && cover(family, *member, breakpoints->count - 1, err);
    }
    family->is_continuous = false;
    family->learns &= covered;
    return covered || breakpoints->count > 2;
}

/* In a map, whose values cannot be zero. */
static uint64_t cache_state(uint32_t markings, uint8_t pools_in_use)
{
    return 1ULL << 63 | (uint64_t)markings << 8 | pools_in_use;
}

bool member_refill_is_fair(struct member_process *member, const struct refill *refill)
{
    uint64_t before = map_get_number(&member->caches, refill->cache);
    if (member->caches.count == MAX_CACHES)
        map_deinit(&member->caches);
    map_put_number(&member->caches, refill->cache,
                   cache_state(refill->markings, refill->pools_in_use));
    return !before || ((uint32_t)(before >> 8) == refill->markings && before >> refill->pool & 1);
}

/* What the other Ractors did since the last window is not known. */
static void look_at_cache(const struct family *family, struct member_process *member)
{
    const struct ruby ruby = followed_ruby(member->process);
    struct gc_reading gc;
    map_deinit(&member->caches);
    if (ruby_read_gc(&ruby, &gc))
        map_put_number(&member->caches, family->allocator.main_cache,
                       cache_state(gc_markings(&gc), ruby_pools_in_use(&ruby, &family->allocator)));
}

void family_open_window(struct family *family)
{
    bool with_first = family->always_watches ||
                      (family->learns && !windows_draw(&family->windows, WINDOWS_PER_SEARCH));
    vec_for_each (member, &family->members) {
        /* That one also traps before a sweep, which is the last chance to read an object's class.
         */
        with_first |= survivors_gc_is_fast(&(*member)->survivors);
        if ((*member)->has_run && !(family->is_continuous && (*member)->caches.count))
            look_at_cache(family, *member);
        (*member)->has_run = false;
    }
    family->windows.opened_ns = monotonic_ns();
    breakpoints_switch(&family->breakpoints, true, with_first);
    family->is_continuous = true;
}

/* With one slot the next window most likely follows at once. */
void family_close_window(struct family *family)
{
    if (family->windows.slots == 1)
        return;
    breakpoints_switch(&family->breakpoints, false, false);
    family->is_continuous = false;
}

/* A sample from before the window is of one that had stayed on, in which all were seen. */
void member_weigh(struct member_process *member, uint64_t now)
{
    const struct windows *windows = member->family ? &member->family->windows : NULL;
    uint64_t opened_ns = windows && windows->opened_ns ? windows->opened_ns : UINT64_MAX;
    double factor = opened_ns < now ? windows_factor(windows, now, member->stalled_ns) : 1;
    vec_for_each (each, &member->unweighed) {
        (*each)->estimate *= (*each)->time >= opened_ns ? factor : 1;
        scaling_hold(&member->scaling, *each);
    }
    member->unweighed.count = 0;
    member->stalled_ns = 0;
}
