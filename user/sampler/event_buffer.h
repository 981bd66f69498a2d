/* The buffer of a perf event, in which the kernel tells of mapped code and of forks. */
#pragma once

#include <linux/perf_event.h>

#include "sampler/sampler.h"

struct event_buffer {
    void *pages; /* NULL unless it is open */
    size_t size;
};

/* Of a software event that is to have a buffer of `size` bytes, a power of two of pages. */
struct perf_event_attr event_buffer_attributes(size_t size);

/* It joins `epoll`, which it wakes when it is half full. False, with errno; close it even then. */
bool event_buffer_open(struct event_buffer *buffer, int event, size_t size, int epoll);
void event_buffer_close(struct event_buffer *buffer);

/* Returns how often the kernel has said that it paused the event for firing too often. */
uint64_t event_buffer_read(const struct event_buffer *buffer,
                           const struct sampler_listener *listener);
