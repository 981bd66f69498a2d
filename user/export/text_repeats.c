#include "export/text_repeats.h"

#include "base/text.h"
#include "export/text_cells.h"

char *describe_repetition(const struct repeat *repeat)
{
    if (repeat_is_by_waits(repeat))
        return xasprintf("%s waits a run",
                         format_count((repeat->waits + repeat->runs / 2) / repeat->runs).text);
    return xasprintf("at least %s times in one run", format_count(repeat->most_visits).text);
}

static void print_repeat(FILE *out, const struct view *view, const struct repeat *repeat)
{
    fputs("Likely N+1 in ", out);
    text_print(out, text_path(view, repeat->value));
    AUTO_FREE char *how_often = describe_repetition(repeat);
    fprintf(out, ": %s", how_often);
    if (repeat->total_ns)
        fprintf(out, ", %s in all", format_duration(repeat->total_ns).text);
    fputs("\n  ", out);
    text_line(out, repeat->line, 0);
    fputs("  ", out);
    text_excerpt(out, repeat->query);
    putc('\n', out);
}

void text_repeats(FILE *out, struct own_lines *lines, const struct runs *runs, size_t limit)
{
    CLEANUP(repeat_list_deinit) repeat_list repeats = repeats_of(lines, runs);
    if (repeats.count)
        putc('\n', out);
    for (size_t i = 0; i < repeats.count && i < limit; i++)
        print_repeat(out, lines->view, &repeats.items[i]);
    if (repeats.count > limit)
        fprintf(out, "and %s more; --by query --limit 0 shows all\n",
                format_count(repeats.count - limit).text);
}
