/* What BPF and the loader share about counting database queries. */
#pragma once

#include <linux/types.h>

/* What it means that a hook fires while a driver's C method is the innermost frame. */
enum driver_call {
    CALL_NONE,
    CALL_SENDS,    /* it writes a query to a socket */
    CALL_RUNS,     /* it runs one in the process */
    CALL_PREPARES, /* its receiver is a new statement, which can run once without a reset */
    CALL_RESETS,   /* its receiver is a statement that is about to run */
};

struct query_facts {
    __u32 count; /* that it stands for; zero if it is the first run of a prepared `statement` */
    __u32 call;  /* enum driver_call */
    __u64 statement;
};

struct query_counters {
    __u64 lost;       /* the ring buffer was full */
    __u64 unreadable; /* may have been queries, but their stacks could not be read */
    __u64 batched;    /* samples that stand for more than one */
    __u64 skipped;    /* system calls for which the kernel did not run the hook */
};
