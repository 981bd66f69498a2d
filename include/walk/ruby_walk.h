/* The state of a walk over Ruby's control frames, and the tables in which walks remember things. */
#pragma once

#include "config.h"
#include "context_rules.h"
#include "records.h"
#include "walk/ruby_gc.h"
#include "walk/ruby_method.h"

#define BATCH_FRAMES 256
#define VALUE_WINDOW 32768
#define KNOWN_ENVS 256
#define MAX_RUN_FRAMES 8
#define RECENT_SLOTS 64

/* ep[-2], ep[-1] and ep[0]. */
struct env {
    __u64 me; /* a method entry, a cref, the holder of $~ and $_, or zero */
    __u64 previous;
    __u64 flags;
};

struct known_env {
    __u64 key;
    struct env env;
};

/* The slow way to a frame's method entry. */
struct env_search {
    __u64 iseq;
    __u64 ep;
    __u64 cme;
    __u64 flags;   /* of the first environment */
    __u64 heap_ep; /* the first one that escaped */
    __u64 heap_flags;
    bool failed;
};

struct marker_frame {
    __u64 cfp;
    __u64 self;
    __u64 ep;
    __u64 iseq; /* zero for a C method */
    __u64 method;
    __u64 rule;
};

struct marker_frames {
    __u32 filled; /* a bit for each of `innermost` */
    __u16 run_count;
    bool may_lack_one;
    struct marker_frame current; /* the one whose rule is being followed */
    struct marker_frame innermost[MARKER_SLOTS];
    struct marker_frame of_runs[MAX_RUN_FRAMES]; /* if there are more, the last is the innermost */
};

struct ruby_walk {
    struct ruby_reader reader;
    __u64 seed; /* tells this process from others */
    struct gc_stamps stamps;

    __u64 stack_start; /* the lowest address of the value stack that is still to copy */
    __u64 next_cfp;    /* just above the next control frame to copy */
    __u64 top_cfp;
    __u64 window_start; /* the lowest ep whose environment is in `values` */
    __u64 window_span;
    __u32 frames_left; /* to copy */
    __u32 batch_left;  /* bytes of `control` still to take, from its end */
    bool failed;
    bool met_new_method;
    bool met_young_method; /* a new one, which the next GC may free */

    /* The segment that is being put together. */
    __u32 count;
    __u64 key;    /* a hash of its parent's id and of the addresses in its frames */
    __u64 stamp;  /* for how long that key means this segment; zero if it may not be kept */
    __u32 marked; /* a bit for each of its frames that is a marker */
    __u64 eps[SEGMENT_FRAMES];
    __u16 offsets[SEGMENT_FRAMES]; /* of the control frames, in `control` */
    struct segment_record segment;

    struct env_search search;
    struct method_identity identity;
    struct marker_frames markers;
    struct id_slot recent_segments[RECENT_SLOTS]; /* see recent_slot() */
    struct id_slot recent_markers[RECENT_SLOTS];  /* apart, as the two kinds of key can be equal */
    struct known_env envs[KNOWN_ENVS];
    __u8 control[(BATCH_FRAMES + 1) * VM_MAX_FRAME] __attribute__((aligned(8)));
    __u8 values[VALUE_WINDOW + sizeof(struct env)] __attribute__((aligned(8)));
};

/* The includer says where a `walk_state` keeps the walk, and where the tables are, if anywhere. */
WALK_INLINE struct ruby_walk *ruby_walk_of(walk_state state);
WALK_INLINE struct id_slot *method_slot_of(__u64 key);
WALK_INLINE struct id_slot *segment_slot_of(__u64 key);
WALK_INLINE const struct context_rules *walk_rules(void);

WALK_INLINE __u64 control_word(const __u8 *frame, __u32 member)
{
    return *(const __u64 *)(frame + walk_bounded(member, VM_MAX_FRAME - 8));
}

struct recalled {
    __u64 id; /* zero unless it was kept since the collector could last have reused an address */
    __u64 stamp;
    __u32 markers; /* of a method, what marker_find_rule() gave; of a segment, its `marked` */
};

/* Ids that differ only in their low bits must differ in the stamp's. */
WALK_INLINE __u64 slot_check(__u64 key, __u64 id)
{
    return key ^ id * 0x9e3779b97f4a7c15ULL;
}

/* CPUs share the tables without a lock. The id is part of the check, so a torn slot fails it. */
WALK_INLINE struct recalled recall(const struct ruby_walk *walk, const struct id_slot *slot,
                                   __u64 key)
{
    if (!slot)
        return (struct recalled){0};
    __u64 id = *(volatile const __u64 *)&slot->id;
    __u64 kept = slot->check ^ slot_check(key, id), stamp = kept >> STAMP_SPARE_BITS;
    return (struct recalled){stamp == walk->stamps.old || stamp == walk->stamps.young ? id : 0,
                             stamp, kept & ((1 << STAMP_SPARE_BITS) - 1)};
}

WALK_INLINE void keep(struct id_slot *slot, __u64 key, struct recalled kept)
{
    slot->id = kept.id;
    slot->check = slot_check(key, kept.id) ^ (kept.stamp << STAMP_SPARE_BITS | kept.markers);
}

/*
 * The tables are large, and on a cold CPU each slot of them is a miss of the cache and of the TLB.
 * Those that most walks need, such as the segments near the root, have a copy in the walk itself.
 */
WALK_INLINE struct id_slot *recent_slot(struct id_slot *recent, __u64 key)
{
    return &recent[walk_bounded(key >> 32, RECENT_SLOTS - 1)];
}

WALK_INLINE __u64 method_key(const struct ruby_walk *walk, __u64 iseq, __u64 cme)
{
    return hash_mix(hash_mix(walk->seed, iseq), cme);
}

WALK_INLINE struct recalled known_method(const struct ruby_walk *walk, __u64 iseq, __u64 cme)
{
    __u64 key = method_key(walk, iseq, cme);
    return recall(walk, method_slot_of(key), key);
}
