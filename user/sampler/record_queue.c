#include "sampler/record_queue.h"

#include <string.h>

static size_t words_for(size_t size)
{
    return (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

void record_queue_push(record_queue *queue, const void *record, size_t size)
{
    vec_push(queue, size);
    vec_reserve(queue, queue->count + words_for(size));
    memcpy(queue->items + queue->count, record, size);
    queue->count += words_for(size);
}

void record_queue_deliver(record_queue *queue,
                          void (*take)(void *context, const struct record_header *record,
                                       size_t size),
                          void *context)
{
    for (size_t at = 0; at < queue->count; at += 1 + words_for(queue->items[at]))
        take(context, (const void *)&queue->items[at + 1], queue->items[at]);
    vec_deinit(queue);
}
