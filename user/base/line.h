/* A line of text, while it is being written. */
#pragma once

#include <stdio.h>

struct line {
    char *text;
    size_t size;
    FILE *out;
};

FILE *line_begin(struct line *line);

/* Its text, without a line end, to free(). */
char *line_end(struct line *line);

/* The same, but with every line end and all that follows it. */
char *lines_end(struct line *line);
