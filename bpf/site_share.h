/*
 * Chooses which waits, page faults or queries are sent. A *site* is one place at which one thread
 * has them. Each has a rate of its own, so a rare one is always sent, however many its thread has
 * elsewhere. Past that rate, a site's events are taken in batches, and one of each batch, drawn at
 * random, stands for all.
 */
#pragma once

#include "hash.h"
#include "maps.h"
#include "walk/ruby_object.h"

#define SITES 16384

/* So many of the innermost frames tell one site from another. */
#define SITE_FRAMES 4

/* The last batch may be cut short, so none is more than this part of the site's events so far. */
#define BATCH_DIVISOR 64
#define MAX_BATCH 4096

struct site {
    __u64 key;
    __u64 paid_until; /* each event that is sent moves this on by an interval */
    __u64 total;
    __u16 batch, left, chosen;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, SITES);
    __type(key, __u32);
    __type(value, struct site);
} sites SEC(".maps");

/*
 * `native` tells places apart that have the same Ruby frames. Each lowered rate has sites of its
 * own: a batch that outlasted a halving would stand for twice the part that it may.
 */
WALK_INLINE __u64 site_key(struct ruby_reader *reader, const struct vm *vm, __u64 ec, __u32 tid,
                           __u64 native)
{
    __u64 cfp = walk_read_word(ec + vm->ec.cfp);
    __u64 key = hash_mix(hash_mix((__u64)timer_state.halvings << 32 | tid, native), cfp);
    if (!ruby_load(reader, cfp, SITE_FRAMES * vm->frame.size))
        return key;
#pragma unroll
    for (__u32 i = 0; i < SITE_FRAMES; i++)
        key = hash_mix(key, ruby_word(reader, i * vm->frame.size + vm->frame.pc));
    return key;
}

/* Batches double while the site is past its rate, and halve when it no longer is. */
WALK_INLINE void begin_batch(struct site *site, __u64 interval_ns, __u64 burst_ns)
{
    __u64 now = bpf_ktime_get_ns();
    __u64 owed = site->paid_until > now ? site->paid_until - now : 0;
    __u64 batch = owed >= burst_ns ? site->batch * 2 : site->batch / 2;
    if (batch > site->total / BATCH_DIVISOR)
        batch = site->total / BATCH_DIVISOR;
    if (batch > MAX_BATCH)
        batch = MAX_BATCH;
    if (!batch)
        batch = 1;
    site->paid_until = now + (owed < burst_ns ? owed : burst_ns) + interval_ns;
    site->total += batch;
    site->batch = site->left = batch;
    site->chosen = bpf_get_prandom_u32() % batch;
}

/* How many events this one stands for: zero if it is not to be sent. */
WALK_INLINE __u32 take_share(struct site *site, __u64 interval_ns, __u64 burst)
{
    if (!site->left)
        begin_batch(site, interval_ns, burst * interval_ns);
    return --site->left == site->chosen ? site->batch : 0;
}

/*
 * A site may send `burst` events at once, and then one in each interval. One that takes another's
 * slot begins anew. That cuts a batch short, which is fair, as each event in it had the same
 * chance.
 */
WALK_FUNCTION int site_share(__u64 key, __u64 interval_ns, __u64 burst)
{
    __u32 index = key % SITES;
    struct site *site = bpf_map_lookup_elem(&sites, &index);
    if (!site)
        return 1;
    if (site->key != key)
        *site = (struct site){.key = key};
    return take_share(site, interval_ns, burst);
}
