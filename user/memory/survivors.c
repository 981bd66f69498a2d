#include "memory/survivors.h"

#include "process/memory.h"
#include "ruby/gc_counts.h"
#include "walk/ruby_allocator.h"

/* BPF wakes the loader at the first tick after a marking. That is too late for runs this close. */
#define FAST_GC_NS (15 * NS_PER_MS)
#define MIN_LOOK_PAUSE_NS (300 * NS_PER_US)

/* An object's class comes soon after its birth. */
#define RECENT_BIRTHS 64

/* Only a process that has turned its GC off has this many. */
#define MAX_YOUNG 16384

static void drop(struct allocation *allocation)
{
    allocation->is_followed = false;
    allocation_free_if_done(allocation);
}

static void drop_all(allocation_list *list)
{
    vec_for_each (each, list)
        drop(*each);
    vec_deinit(list);
}

void survivors_deinit(struct survivors *survivors)
{
    drop_all(&survivors->young);
    drop_all(&survivors->old);
    map_deinit(&survivors->classes.names);
}

/* Whether it stays, with half the chance. It then stands for twice as many. */
static bool passes_halving(struct survivors *survivors, struct allocation *allocation)
{
    survivors->random = hash_mix(survivors->random, allocation->slot) + 1;
    allocation->thinning *= 2;
    return survivors->random >> 32 & 1;
}

static void halve(struct survivors *survivors, allocation_list *list)
{
    size_t kept = 0;
    vec_for_each (each, list) {
        if (passes_halving(survivors, *each))
            list->items[kept++] = *each;
        else
            drop(*each);
    }
    list->count = kept;
}

void survivors_follow(struct survivors *survivors, struct allocation *allocation)
{
    if (survivors->young.count == MAX_YOUNG)
        halve(survivors, &survivors->young);
    allocation->is_followed = true;
    allocation->survived = allocation->markings;
    allocation->thinning = 1;
    vec_push(&survivors->young, allocation);
}

static void set_class(struct survivors *survivors, struct allocation *allocation, uint64_t flags,
                      uint64_t class)
{
    const struct ruby ruby = followed_ruby(survivors->process);
    allocation_set_class(allocation, flags, class, &ruby, &survivors->classes,
                         survivors->sink->profile);
}

void survivors_take_object(struct survivors *survivors, const struct object_record *record)
{
    const allocation_list *young = &survivors->young;
    for (size_t back = 1; back <= young->count && back <= RECENT_BIRTHS; back++) {
        if (young->items[young->count - back]->slot == record->slot) {
            set_class(survivors, young->items[young->count - back], record->flags, record->class);
            return;
        }
    }
}

/* A marking that begins meanwhile frees nothing until it has ended, which takes far longer. */
static void read_classes(struct survivors *survivors, const struct ruby *ruby, uint32_t markings)
{
    const allocation_list *young = &survivors->young;
    for (size_t back = 1; back <= young->count && back <= RECENT_BIRTHS; back++) {
        struct allocation *allocation = young->items[young->count - back];
        uint64_t words[2];
        if (!allocation->flags && allocation->markings == markings &&
            memory_read(ruby->memory, allocation->slot, words, sizeof(words)))
            set_class(survivors, allocation, words[0], words[1]);
    }
}

enum fate {
    FATE_DEAD,
    FATE_UNDECIDED, /* as yet */
    FATE_UNKNOWN,   /* for good: the slot's object is old enough, but so could another be by now */
    FATE_YOUNG,
    FATE_OLD,
};

static bool is_same_type(const struct allocation *allocation, const struct slot_state *slot)
{
    return slot->flags &&
           (!allocation->flags || !((allocation->flags ^ slot->flags) & CRUBY_TYPE_MASK));
}

static bool is_marking(const struct gc_reading *gc)
{
    return (gc->flags & GC_MODE_MASK) == GC_MODE_MARKING;
}

/* Once it is swept, a page has marks only for what no minor GC can free. */
static enum fate fate_without_age(const struct allocation *allocation,
                                  const struct slot_state *slot, const struct gc_reading *gc)
{
    if (allocation->flags && slot->class != allocation->class)
        return FATE_DEAD;
    if (slot->is_marked)
        return FATE_YOUNG;
    return is_marking(gc) ||
                   (!allocation->is_retained && gc_markings(gc) - allocation->markings < GC_OLD_AGE)
               ? FATE_UNDECIDED
               : FATE_DEAD;
}

static enum fate fate_of_young(const struct ruby *ruby, const struct allocation *allocation,
                               const struct slot_state *slot, const struct gc_reading *gc)
{
    if (!is_same_type(allocation, slot))
        return FATE_DEAD;
    if (slot->never_ages)
        return fate_without_age(allocation, slot, gc);
    uint32_t markings = gc_markings(gc) + (is_marking(gc) && slot->is_marked);
    uint32_t age = markings - allocation->markings, unseen = markings - allocation->survived;
    if (slot->age < (age < GC_OLD_AGE ? age : GC_OLD_AGE))
        return FATE_DEAD;
    /* An object that was born after the first of the unseen markings has survived the others. */
    if (unseen > (ruby_promotes_early(ruby->vm) ? 1 : GC_OLD_AGE))
        return FATE_UNKNOWN;
    return slot->age == GC_OLD_AGE ? FATE_OLD : FATE_YOUNG;
}

static void promote(struct survivors *survivors, struct allocation *allocation)
{
    for (uint32_t i = 0; i < survivors->halvings; i++) {
        if (!passes_halving(survivors, allocation)) {
            drop(allocation);
            return;
        }
    }
    vec_push(&survivors->old, allocation);
}

static void judge_young(struct survivors *survivors, const struct ruby *ruby,
                        const struct gc_reading *gc)
{
    size_t kept = 0;
    vec_for_each (each, &survivors->young) {
        struct allocation *allocation = *each;
        enum fate fate = FATE_UNDECIDED;
        if ((int32_t)(gc_markings(gc) - allocation->survived) > 0) {
            struct slot_state slot = ruby_read_slot(ruby, &survivors->heap, allocation->slot);
            fate = fate_of_young(ruby, allocation, &slot, gc);
            if (fate >= FATE_YOUNG) {
                allocation->is_retained = true;
                allocation->survived = gc_markings(gc);
                set_class(survivors, allocation, slot.flags, slot.class);
            }
        }
        survivors->sink->reasons[REASON_SURVIVAL_UNKNOWN] += fate == FATE_UNKNOWN;
        if (fate == FATE_OLD)
            promote(survivors, allocation);
        else if (fate == FATE_YOUNG || fate == FATE_UNDECIDED)
            survivors->young.items[kept++] = allocation;
        else
            drop(allocation);
    }
    survivors->young.count = kept;
}

static void judge_old(struct survivors *survivors, const struct ruby *ruby,
                      const struct gc_reading *gc)
{
    size_t kept = 0;
    vec_for_each (each, &survivors->old) {
        struct slot_state slot = ruby_read_slot(ruby, &survivors->heap, (*each)->slot);
        bool is_old = slot.age == GC_OLD_AGE || slot.never_ages;
        struct gc_reading now;
        /* The next major run clears the marks, and may have begun since. */
        if (is_same_type(*each, &slot) && is_old &&
            (slot.is_marked || is_marking(gc) || !ruby_read_gc(ruby, &now) ||
             now.major_runs != gc->major_runs))
            survivors->old.items[kept++] = *each;
        else
            drop(*each);
    }
    survivors->old.count = kept;
}

static void drop_moved(struct survivors *survivors)
{
    size_t count = survivors->young.count + survivors->old.count;
    survivors->sink->reasons[REASON_COMPACTED] += count;
    if (count)
        profile_note(survivors->sink->profile,
                     "process %d compacted its heap, which moves objects: it retains only what it "
                     "allocated after that",
                     survivors->process->pid);
    drop_all(&survivors->young);
    drop_all(&survivors->old);
    map_deinit(&survivors->classes.names);
}

static void bound_old(struct survivors *survivors, size_t max_old)
{
    for (; survivors->old.count > max_old; survivors->halvings++)
        halve(survivors, &survivors->old);
    if (survivors->halvings && survivors->old.count < max_old / 4)
        survivors->halvings--;
}

static void time_markings(struct survivors *survivors, uint32_t markings, uint64_t now)
{
    uint64_t interval = (now - survivors->marked_ns) / (markings - survivors->markings);
    survivors->gc_interval_ns = survivors->gc_interval_ns && interval < 2 * FAST_GC_NS
                                    ? (survivors->gc_interval_ns + interval) / 2
                                    : interval;
    survivors->marked_ns = now;
    survivors->markings = markings;
    survivors->has_seen_marking = true;
}

/* The latest run is a major one if it gives a reason for that. */
static uint64_t major_markings(const struct gc_reading *gc)
{
    return gc->major_runs - (is_marking(gc) && gc->reason & GC_MAJOR_CAUSE_MASK);
}

static void look(struct survivors *survivors, const struct ruby *ruby, const struct gc_reading *gc)
{
    uint64_t now = survivors->looked_ns;
    if (!survivors->has_looked) {
        survivors->has_looked = true;
        survivors->markings = gc_markings(gc);
        survivors->major_markings = major_markings(gc);
        survivors->compactions = gc->compactions;
        survivors->marked_ns = now;
    }
    bool was_compacting = survivors->is_compacting;
    bool has_counted = gc->compactions != survivors->compactions;
    survivors->compactions = gc->compactions;
    survivors->is_compacting = gc->flags & ruby->vm->walker.gc.compacting_flag;
    survivors->has_compacted = was_compacting || has_counted || survivors->is_compacting;
    if (has_counted)
        drop_moved(survivors);
    if (survivors->is_compacting)
        return;

    read_classes(survivors, ruby, gc_markings(gc));
    if (gc_markings(gc) != survivors->markings)
        time_markings(survivors, gc_markings(gc), now);
    if (major_markings(gc) != survivors->major_markings) {
        map_deinit(&survivors->classes.names);
        judge_old(survivors, ruby, gc);
    }
    survivors->major_markings = major_markings(gc);
    judge_young(survivors, ruby, gc);
}

void survivors_look(struct survivors *survivors, size_t max_old)
{
    const struct ruby ruby = followed_ruby(survivors->process);
    struct gc_reading gc;
    survivors->looked_ns = survivors->process->table->now;
    if (ruby_read_gc(&ruby, &gc))
        look(survivors, &ruby, &gc);
    bound_old(survivors, max_old);
}

bool survivors_gc_is_fast(const struct survivors *survivors)
{
    return survivors->gc_interval_ns && survivors->gc_interval_ns <= FAST_GC_NS &&
           survivors->looked_ns - survivors->marked_ns <= FAST_GC_NS;
}

uint64_t survivors_due_ns(const struct survivors *survivors)
{
    uint64_t interval = survivors->gc_interval_ns;
    if (!survivors->young.count || !survivors_gc_is_fast(survivors))
        return UINT64_MAX;
    bool is_early = ruby_promotes_early(ruby_names_vm(&survivors->process->names));
    uint64_t pause = is_early ? interval * 2 / 3 : interval * 3 / 2;
    return survivors->looked_ns + (pause > MIN_LOOK_PAUSE_NS ? pause : MIN_LOOK_PAUSE_NS);
}
