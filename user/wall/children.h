/* The latest children of one process, kept to name the program that a wait was for. */
#pragma once

#include "base/vec.h"
#include "records.h"

#include <stdint.h>

struct known_child {
    struct child child;
    uint64_t exit_ns; /* zero while it runs */
};

/* Oldest first. All zeroes is an empty one. */
typedef VEC(struct known_child) child_list;

void children_take_record(child_list *children, const struct child_record *record);

/* Each gives NULL if no such child is known. One that had ended by `time` does not count. */
const struct known_child *children_by_pid(const child_list *children, uint64_t pid, uint64_t time);
const struct known_child *children_by_kernel_pid(const child_list *children, uint64_t kernel_pid,
                                                 uint64_t time);

/* Also NULL if different programs share the pipe. */
const struct known_child *children_by_pipe(const child_list *children, uint64_t pipe,
                                           uint64_t time);
