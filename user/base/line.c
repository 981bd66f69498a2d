#include "base/line.h"

#include <string.h>

#include "base/alloc.h"

FILE *line_begin(struct line *line)
{
    line->out = open_memstream(&line->text, &line->size);
    if (!line->out)
        out_of_memory();
    return line->out;
}

char *lines_end(struct line *line)
{
    if (fclose(line->out) != 0)
        out_of_memory();
    return line->text;
}

char *line_end(struct line *line)
{
    char *text = lines_end(line);
    text[strcspn(text, "\n")] = '\0';
    return text;
}
