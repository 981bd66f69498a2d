/*
 * Follows a process's sampled objects through its GC runs.
 *
 * A slot that is in use may have been freed and taken again, even for the same class. But an object
 * ages with each marking that it survives, so one that took its place is too young for a while.
 */
#pragma once

#include "memory/classes.h"
#include "process/table.h"
#include "ruby/allocator.h"

/* Begin it with the first two members, and zeroes. */
struct survivors {
    struct followed_process *process;
    struct sample_sink *sink;
    struct heap_format heap;
    struct class_cache classes;
    allocation_list young; /* in the order of their births */
    allocation_list old;   /* which only a major GC can free */
    uint32_t halvings;     /* of the old ones, since there were too many */
    uint64_t random;

    /* At the last look. */
    bool has_looked;
    bool has_seen_marking;
    uint32_t markings;
    uint64_t major_markings;
    uint64_t compactions;
    bool is_compacting;
    bool has_compacted; /* at some time since the look before */
    uint64_t looked_ns;
    uint64_t marked_ns;      /* when `markings` was seen to change */
    uint64_t gc_interval_ns; /* lately */
};

void survivors_deinit(struct survivors *survivors);

/* It shares the allocation with whoever holds that. */
void survivors_follow(struct survivors *survivors, struct allocation *allocation);

void survivors_take_object(struct survivors *survivors, const struct object_record *record);

/*
 * Reads the classes that are still unknown, and after a marking drops the dead. It keeps at most
 * `max_old` old ones.
 */
void survivors_look(struct survivors *survivors, size_t max_old);

/* Whether its GC runs have lately come about as fast as the ticks, or faster. */
bool survivors_gc_is_fast(const struct survivors *survivors);

/* When to look again, if they have; or UINT64_MAX. */
uint64_t survivors_due_ns(const struct survivors *survivors);
