/* Finds a VM's fibers, and reads what the VM knows of each. Nothing is stopped meanwhile. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "ruby/heap.h"
#include "ruby/threads.h"

/* Of one process. Any others are left out. */
#define RUBY_MAX_FIBERS (1U << 20)

/* Offsets in a fiber. They depend on how Ruby was configured, so they are found in a live one. */
struct fiber_format {
    uint32_t ec;
    uint32_t status;
    struct heap_format heap;
};

bool ruby_find_fiber_format(const struct ruby *ruby, struct fiber_format *format,
                            struct error *err);

struct fiber_list {
    address_list addresses;
    bool is_disturbed; /* each try met a GC that may have moved objects: some may be missing */
    bool is_cut;       /* at RUBY_MAX_FIBERS */
};

/*
 * Appends the fibers that ObjectSpace would list, ended ones too. That leaves out the first fiber
 * of a thread which has never used another.
 */
bool ruby_list_fibers(const struct ruby *ruby, const struct fiber_format *format,
                      struct fiber_list *list, struct error *err);

/* enum fiber_status */
enum ruby_fiber_status {
    FIBER_CREATED,
    FIBER_RESUMED,
    FIBER_SUSPENDED,
    FIBER_TERMINATED,
};

struct ruby_fiber {
    uint64_t address;
    uint64_t ec;
    uint64_t thread;
    uint64_t proc;     /* the block that it was given; zero for a thread's first fiber */
    uint64_t resumer;  /* the fiber that goes on when this one yields, or zero */
    uint64_t identity; /* by which a Mutex names its holder; zero up to 2.7, where threads hold */
    uint64_t frame;    /* its innermost control frame */
    enum ruby_fiber_status status;
};

/* False if it has been freed, or is garbage. */
bool ruby_read_fiber(const struct ruby *ruby, const struct fiber_format *format, uint64_t address,
                     struct ruby_fiber *fiber);

/* The `identity` of the fiber that holds a Mutex, or zero. */
uint64_t ruby_mutex_holding_fiber(const struct ruby *ruby, uint64_t mutex);

/*
 * Goes through the Mutexes that a thread's fibers hold, those within Monitors too. For each fiber
 * that has left its wait for one to a scheduler, it puts the holder's `identity` under its address.
 */
void ruby_find_mutex_waiters(const struct ruby *ruby, uint64_t thread, struct map *holders);
