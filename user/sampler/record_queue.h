/* Copies of records, in order. All zeroes is an empty one. */
#pragma once

#include <stdint.h>

#include "base/vec.h"
#include "records.h"

/* Each record follows a word with its size. */
typedef VEC(uint64_t) record_queue;

void record_queue_push(record_queue *queue, const void *record, size_t size);

/* Hands each to `take`, and leaves the queue empty and freed. */
void record_queue_deliver(record_queue *queue,
                          void (*take)(void *context, const struct record_header *record,
                                       size_t size),
                          void *context);
