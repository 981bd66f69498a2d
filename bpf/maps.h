/* The maps and global variables that the BPF programs share with the loader. */
#pragma once

#include <linux/bpf.h>

#include "config.h"
#include "walk/target.h"

const volatile struct sampler_config config = {0};

/* The loader raises this when it wants to forget the stacks that it knows. */
__u32 generation;

struct timer_state timer_state;

/* Whoever has changed `followed` or `targets` raises this, which outdates the copies of them. */
__u64 processes_epoch;

/* When the loader last drained the ring buffer, and whether a new method has been sent since. */
__u64 drained_ns;
bool names_wait;

#define SEGMENT_SLOTS 16384

/* The loader sets the sizes that are left out here. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_PROCESSES);
    __type(key, __u32);
    __type(value, struct followed);
} followed SEC(".maps");

/* With BPF_F_NO_PREALLOC, updates would fail once page cache has filled the loader's cgroup. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_PROCESSES);
    __type(key, __u64);
    __type(value, struct target);
} targets SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct sampler_counters);
} counters SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct id_slot);
} methods SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, SEGMENT_SLOTS);
    __type(key, __u32);
    __type(value, struct id_slot);
} segments SEC(".maps");

/*
 * The ids of native stacks, and of deep stacks' segments, that the loader has been sent. One that
 * is pushed out of its slot is just sent again.
 */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __type(key, __u32);
    __type(value, __u64);
} seen SEC(".maps");

WALK_INLINE struct sampler_counters *own_counters(__u32 of_generation)
{
    __u32 index = bpf_get_smp_processor_id() * COUNTER_SETS + of_generation % COUNTER_SETS;
    return bpf_map_lookup_elem(&counters, &index);
}

#define COUNT_IN(of_generation, counter)                                \
    do {                                                                \
        struct sampler_counters *counted = own_counters(of_generation); \
        if (counted)                                                    \
            counted->counter++;                                         \
    } while (0)

#define COUNT(counter) COUNT_IN(generation, counter)

/* One longer than this has most likely been held up by the host of a virtual machine. */
#define MAX_SAMPLE_NS 1000000

/* Counts the time from `since` as rbpf's own. */
WALK_INLINE void count_busy(__u64 since)
{
    __u64 busy = bpf_ktime_get_ns() - since;
    struct sampler_counters *counted = own_counters(generation);
    if (counted)
        counted->busy_ns += busy < MAX_SAMPLE_NS ? busy : MAX_SAMPLE_NS;
}

/* For how many waits or page faults this one stands, while the rate is lowered: zero for most. */
WALK_INLINE __u32 lowered_share(void)
{
    __u32 share = 1U << timer_state.halvings;
    return share == 1 || !(bpf_get_prandom_u32() & (share - 1)) ? share : 0;
}

/* Waking the loader costs more than a sample, so records wait for its timer unless `urgent`. */
WALK_INLINE bool send(void *record, __u64 size, bool urgent)
{
    if (urgent || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= config.wake_threshold)
        return !bpf_ringbuf_output(&ring, record, size, BPF_RB_FORCE_WAKEUP);
    return !bpf_ringbuf_output(&ring, record, size, BPF_RB_NO_WAKEUP);
}

/* Sends the record that defines `id`, unless the loader has it. False if the ring is full. */
WALK_INLINE bool send_once(__u64 id, void *record, __u64 size)
{
    __u32 index = id & config.seen_slot_mask;
    __u64 *slot = bpf_map_lookup_elem(&seen, &index);
    if (!slot)
        return false;
    if (*slot == id)
        return true;
    if (bpf_ringbuf_output(&ring, record, size, BPF_RB_NO_WAKEUP))
        return false;
    *slot = id;
    return true;
}
