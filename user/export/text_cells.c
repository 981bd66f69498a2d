#include "export/text_cells.h"

#include "base/text.h"

#define NAME_MAX_WIDTH 60

void text_amount(FILE *out, const struct view *view, uint64_t value)
{
    if (value)
        fprintf(out, "%5.1f%% %8s  ", view_percent(view, value), view_format(view, value).text);
    else
        text_heading(out, "");
}

void text_heading(FILE *out, const char *title)
{
    fprintf(out, "%15s  ", title);
}

size_t text_widen(size_t width, const char *name)
{
    AUTO_FREE char *printable = text_printable(name);
    size_t wanted = text_width(printable);
    return wanted > width && wanted <= NAME_MAX_WIDTH ? wanted : width;
}

void text_padded(FILE *out, const char *name, size_t width)
{
    AUTO_FREE char *printable = text_printable(name);
    size_t used = text_width(printable);
    fprintf(out, "%s%*s", printable, 2 + (int)(used < width ? width - used : 0), "");
}

void text_site(FILE *out, const struct site *site, size_t width, int32_t line)
{
    if (site->place)
        text_padded(out, site->name, width);
    text_print(out, site->place ?: site->name);
    if (site->place && site->kind == FRAME_RUBY && line)
        fprintf(out, ":%d", line);
    putc('\n', out);
}

void text_left_out(FILE *out, size_t count)
{
    if (count)
        fprintf(out, "%15s  and %s more; --limit sets how many are shown\n", "",
                format_count(count).text);
}
