/* The innermost line of the application's own code on a stack, and what that line called. */
#pragma once

#include "analysis/view.h"

struct own_line {
    const struct site *line;   /* NULL if there is none. The same for all frames of one line */
    const struct site *callee; /* NULL if the line itself was running, or there is none */
    const struct site *leaf;   /* the innermost line of Ruby code, whoever's it is; or NULL */
};

/* It remembers its answers. */
struct own_lines {
    const struct view *view;
    uint32_t *first_of_line; /* by frame: the first that has its file and line */
    VEC(struct own_line) found;
    struct map of_stack; /* to 1 + an index in `found` */
};

void own_lines_init(struct own_lines *lines, const struct view *view);
void own_lines_deinit(struct own_lines *lines);

struct own_line own_line_of(struct own_lines *lines, uint32_t stack);
