/*
 * The Firefox Profiler's "processed" format, as far as all its writers agree. A table is an object
 * of columns. Each thread has tables of stacks, frames and functions, or all share one set.
 */
#pragma once

#include "import/document.h"

struct firefox_frame {
    const char *name;
    const char *file;     /* or NULL, as is the next */
    const char *category; /* its name */
    struct frame frame;   /* its lines, and its kind: FRAME_RUBY where the file says JavaScript */
    enum thread_state state;
    bool is_only_state; /* it is left out of the stack */
};

/* Applies what a writer means by a frame. A text that it changes must be the profile's own. */
typedef void firefox_dialect(struct profile *profile, struct firefox_frame *frame);

/* Fill in the first three members, and call firefox_next_thread() until it returns false. */
struct firefox_threads {
    struct document *document;
    firefox_dialect *dialect; /* or NULL */
    double origin_ms;         /* the time that becomes a start of zero */

    const json_t *thread;
    struct context context; /* of that thread; the caller may change it */
    size_t next;
    const json_t *owner; /* of the tables that the lists below were made from */
    id_list stacks;
    id_list states; /* by the file's stack, as are those */
};

void firefox_threads_deinit(struct firefox_threads *threads);
bool firefox_next_thread(struct firefox_threads *threads);

/* The rows of a table of the thread's, such as "samples". Fill in the first member. */
struct firefox_rows {
    const json_t *table;
    size_t next;
    double time_ms;
    const json_t *weight; /* of the row in hand; NULL if it counts as one */
};

/* Gives the start, context, stack and state of the next row. */
bool firefox_next_row(struct firefox_threads *threads, struct firefox_rows *rows,
                      struct sample *sample);

/* The earliest time of any thread's samples, for a file whose clock has no known origin. */
double firefox_first_time_ms(const json_t *root);

/* From meta.startTime; 0 if that is no date. */
uint64_t firefox_start_unix_ns(const json_t *root);
