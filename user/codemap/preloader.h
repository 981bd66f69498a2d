/*
 * Reads symbols and DWARF on a thread of its own. That can take a tenth of a second, in which the
 * event loop must go on naming the methods of processes that are about to end.
 */
#pragma once

#include "base/vec.h"
#include "codemap/library.h"
#include "symbols/kernel.h"

#include <pthread.h>

struct preload {
    struct library *library;
    uint64_t address;
};

/* All zeroes is an idle one. */
struct preloader {
    VEC(struct preload) wanted;
    bool wants_kernel;

    /* The thread's alone while it runs, as are the tables of the libraries in `loading`. */
    VEC(struct preload) loading;
    bool is_loading_kernel;
    struct kernel_symbols kernel_symbols;

    bool has_kernel;
    bool is_running;
    bool is_done;
    pthread_t thread;
};

void preloader_deinit(struct preloader *preloader);

/* Each gives false or NULL if something slow must be read first, and remembers to read it. */
bool preloader_has(struct preloader *preloader, struct library *library, uint64_t address);
const struct kernel_symbols *preloader_kernel_symbols(struct preloader *preloader);

/* Starts to read what is wanted. True if something has been read since the last call. */
bool preloader_poll(struct preloader *preloader);

/* Returns once everything wanted has been read. */
void preloader_finish(struct preloader *preloader);
