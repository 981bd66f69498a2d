#include "sampler/ring.h"

#include <linux/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"

#define BUSY_PAUSE_NS (10 * NS_PER_US)

bool ring_open(struct ring *ring, int map, size_t size, struct error *err)
{
    void *consumed = mmap(NULL, (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
    if (consumed == MAP_FAILED)
        return fail_errno(err, "cannot map the ring buffer");
    *ring = (struct ring){.size = size, .consumed = consumed};
    void *produced =
        mmap(NULL, (size_t)getpagesize() + 2 * size, PROT_READ, MAP_SHARED, map, getpagesize());
    if (produced == MAP_FAILED)
        return fail_errno(err, "cannot map the ring buffer");
    ring->produced = produced;
    return true;
}

void ring_close(struct ring *ring)
{
    if (ring->consumed)
        munmap(ring->consumed, (size_t)getpagesize());
    if (ring->produced)
        munmap((void *)ring->produced, (size_t)getpagesize() + 2 * ring->size);
    *ring = (struct ring){0};
}

void ring_begin(struct ring *ring)
{
    ring->limit = __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);
}

const struct record_header *ring_peek(struct ring *ring, size_t *size)
{
    if (ring->position == ring->limit)
        return NULL;
    const uint8_t *entry =
        (const uint8_t *)ring->produced + (size_t)getpagesize() + ring->position % ring->size;
    /* Our programs never discard a record. */
    while ((*size = __atomic_load_n((const uint32_t *)entry, __ATOMIC_ACQUIRE)) &
           BPF_RINGBUF_BUSY_BIT)
        current_system->sleep(BUSY_PAUSE_NS);
    return (const struct record_header *)(entry + BPF_RINGBUF_HDR_SZ);
}

void ring_advance(struct ring *ring, size_t size)
{
    ring->position += (BPF_RINGBUF_HDR_SZ + size + 7) & ~7UL;
    __atomic_store_n(ring->consumed, ring->position, __ATOMIC_RELEASE);
}
