/* Reads the threads of one process that are off a CPU at one tick, and accounts for that tick. */
#pragma once

#include "naming/namer.h"
#include "ruby/observer.h"
#include "wall/thread_table.h"

struct inspector {
    struct namer *namer;
    struct ruby_observer *observer;
    uint8_t *tasks; /* see task_states.h */
};

/* For the current tick. False if no thread of the process had changed, and nothing was read. */
bool inspect_process(const struct inspector *inspector, struct thread_table *table);
