/* How hard a process, a thread or a group works: the figures that `top` shows beside its time. */
#pragma once

#include <stdio.h>

#include "analysis/view.h"
#include "process/gauges.h"

/* Times are shown as shares of the window, so two threads that wait throughout are 200%. */
struct load {
    uint64_t total_ns;
    uint64_t cpu_ns;
    uint64_t gc_ns; /* a part of `cpu_ns` */
    uint64_t gvl_wait_ns;
    uint64_t db_ns; /* blocked within a query */
    uint64_t resident_bytes;
    bool lacks_gvl;
};

/* Beside CPU and GC. */
enum load_column {
    LOAD_GVL = 1 << 0,
    LOAD_DB = 1 << 1,
    LOAD_MEMORY = 1 << 2,
};

struct load_format {
    uint64_t span_ns;
    unsigned columns;
    bool is_wall; /* the samples have the waits; otherwise those for the GVL are an estimate */
};

void load_add_row(struct load *load, const struct view *view, const struct row *row);
void load_add_reading(struct load *load, const struct reading *reading);

void load_print_heading(FILE *out, const struct load_format *format);
void load_print_cells(FILE *out, const struct load_format *format, const struct load *load);

/* Such as "CPU 98%, GC 2%, GVL wait 35%, memory 230 MiB". */
void load_print_words(FILE *out, const struct load_format *format, const struct load *load);
