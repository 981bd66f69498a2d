/* Reads several parts of a process's memory in order, with as little time between as can be. */
#pragma once

#include <sys/types.h>

#include "walk/memory.h"

#define MAX_RANGES 16

struct range {
    uint64_t address;
    void *into;
    size_t size;
};

/* `tid` is any task of the process whose `memory` that is, or zero. False unless all were read. */
bool proc_read_ranges(pid_t tid, const struct memory *memory, const struct range *ranges,
                      size_t count);
