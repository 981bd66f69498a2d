/* Names the code of a frame, as Ruby 3.4's backtraces do. */
#pragma once

#include "records.h"
#include "ruby/lines.h"

#define METHOD_MEMO_SITES 4

/* For the caller to keep: what it has made of a method in one generation of a profile. */
struct method_memo {
    uint32_t generation;
    uint32_t name; /* zero in a new one */
    uint32_t file;
    uint32_t filled; /* how many sites were ever kept; the oldest makes way */
    struct {
        uint32_t key;
        uint32_t frame;
    } sites[METHOD_MEMO_SITES];
};

/* A method, block, class body or file. */
struct ruby_method {
    struct method_memo memo;
    char *label;
    char *path; /* NULL if it is shown as a C method, with its caller's file and line */
    int32_t first_line;
    bool was_met;        /* lately; for the caller to keep */
    bool is_handler;     /* a rescue or ensure clause, which takes the place of its caller */
    bool is_file;        /* the top level of one that is being loaded */
    uint64_t c_function; /* zero unless it is written in C */
    struct lines lines;

    uint64_t owner; /* zero unless `label` depends on it */
    char *qualifier;
};

/* NULL unless the memory still holds the very method that was sampled. */
struct ruby_method *ruby_method_create(const struct ruby *ruby, const struct raw_frame *frame);
void ruby_method_destroy(struct ruby_method *method);

/* Where the code with this rb_iseq_constant_body begins, or zero. It may be negative. */
int32_t ruby_first_line(const struct ruby *ruby, uint64_t body);

/* About how much memory it takes. */
size_t ruby_method_bytes(const struct ruby_method *method);
