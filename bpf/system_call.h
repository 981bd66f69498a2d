/* A system call that is under way. Its `number` is negative if the task is in none. */
#pragma once

#include <linux/types.h>

struct system_call {
    __s64 number;
    __u64 arguments[4];
    __u64 stack_pointer;
};
