/*
 * Chooses which waits are sent. A *site* is one place at which one thread blocks. Each has a rate
 * of its own, so a rare wait is always sent, however often its thread blocks elsewhere. Past that
 * rate, a site's waits are taken in batches, and one of each batch, drawn at random, stands for
 * all.
 */
#pragma once

#include "hash.h"
#include "maps.h"

#define WAIT_SITES 16384

/* A site may send 1,000 waits at once, and then 500 a second. */
#define SITE_INTERVAL_NS 2000000ULL
#define SITE_BURST_NS (1000 * SITE_INTERVAL_NS)

/* The last batch may be cut short, so none is more than this part of the site's waits so far. */
#define BATCH_DIVISOR 64
#define MAX_BATCH 4096

struct wait_site {
    __u64 key;
    __u64 paid_until; /* each wait that is sent moves this on by an interval */
    __u64 total;
    __u16 batch, left, chosen;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, WAIT_SITES);
    __type(key, __u32);
    __type(value, struct wait_site);
} wait_sites SEC(".maps");

/* Batches double while the site is past its rate, and halve when it no longer is. */
WALK_INLINE void begin_batch(struct wait_site *site)
{
    __u64 now = bpf_ktime_get_ns();
    __u64 owed = site->paid_until > now ? site->paid_until - now : 0;
    __u64 batch = owed >= SITE_BURST_NS ? site->batch * 2 : site->batch / 2;
    if (batch > site->total / BATCH_DIVISOR)
        batch = site->total / BATCH_DIVISOR;
    if (batch > MAX_BATCH)
        batch = MAX_BATCH;
    if (!batch)
        batch = 1;
    site->paid_until = now + (owed < SITE_BURST_NS ? owed : SITE_BURST_NS) + SITE_INTERVAL_NS;
    site->total += batch;
    site->batch = site->left = batch;
    site->chosen = bpf_get_prandom_u32() % batch;
}

/*
 * How many waits this one stands for: zero if it is not to be sent. A site that takes another's
 * slot begins anew. That cuts a batch short, which is fair, as each wait in it had the same chance.
 */
WALK_FUNCTION int wait_share(__u64 key)
{
    __u32 index = key % WAIT_SITES;
    struct wait_site *site = bpf_map_lookup_elem(&wait_sites, &index);
    if (!site)
        return 1;
    if (site->key != key)
        *site = (struct wait_site){.key = key};
    if (!site->left)
        begin_batch(site);
    return --site->left == site->chosen ? site->batch : 0;
}
