/* A flame graph with no script, since tickets and pull requests would strip it. */
#include <string.h>

#include "analysis/tree.h"
#include "base/text.h"
#include "export/describe.h"
#include "export/palette.h"
#include "export/report.h"

enum {
    WIDTH = 1200,
    MARGIN = 10,
    GRAPH_WIDTH = WIDTH - 2 * MARGIN,
    HEADER_HEIGHT = 76,
    ROW_HEIGHT = 17,
    TEXT_INDENT = 3,
};

/* Of the 11-pixel monospaced font, in which alone a label's width is known without measuring. */
#define COLUMN_WIDTH 6.7
#define NARROWEST_BOX 0.5
#define FOLD_TOLERANCE_PERCENT 2
#define FOLD_COLOUR 0xe4e7eb

/* Writes at most `columns` of it, ending in an ellipsis if that is not all. */
static void put_text(FILE *out, const char *text, size_t columns)
{
    AUTO_FREE char *printable = text_printable(text);
    bool cut = text_width(printable) > columns;
    size_t used = cut;
    for (const char *next = printable; *next;) {
        uint32_t c;
        char character[5] = {0};
        size_t length = utf8_decode(next, &c);
        used += text_width(memcpy(character, next, length));
        if (used > columns)
            break;
        if (c == '<' || c == '>' || c == '&')
            fputs(c == '&' ? "&amp;" : c == '<' ? "&lt;" : "&gt;", out);
        else
            fputs(character, out);
        next += length;
    }
    if (cut)
        fputs("…", out);
}

/* A name that does not fit loses its modules first, since its end says the most. */
static const char *shorten(const char *name, size_t columns)
{
    for (const char *next; text_width(name) > columns && (next = strstr(name, "::")) && next[2];)
        name = next + 2;
    return name;
}

static void put_baseline(FILE *out, const struct view *view, const struct tree_node *node)
{
    if (node->baseline)
        fprintf(out, " (was %s: %+.1f%%)", view_format(view, node->baseline).text,
                100 * ((double)node->total / (double)node->baseline - 1));
    else
        fputs(" (new)", out);
}

static uint32_t colour_of(const struct report *report, const struct tree_node *node)
{
    if (node->folded)
        return FOLD_COLOUR;
    return report->baseline
               ? change_colour(node->baseline, node->total, report->baseline->total.value)
               : site_colour(node->site);
}

static void put_box(FILE *out, const struct report *report, const struct tree_node *node)
{
    const struct view *view = report->view;
    double scale = GRAPH_WIDTH / (double)view->total.value;
    double x = MARGIN + (double)node->start * scale, width = (double)node->total * scale;
    unsigned y = HEADER_HEIGHT + node->depth * ROW_HEIGHT;
    AUTO_FREE char *folded = node->folded ? xasprintf("… %u library frames", node->folded) : NULL;
    const char *name = folded ?: node->site->name;

    fputs("<g><title>", out);
    put_text(out, name, SIZE_MAX);
    fprintf(out, " (%s, %.2f%%)", view_format(view, node->total).text,
            view_percent(view, node->total));
    if (!folded && report->baseline)
        put_baseline(out, view, node);
    if (!folded && node->site->place) {
        putc(' ', out);
        put_text(out, node->site->place, SIZE_MAX);
        if (site_goes_by_line(node->site) && node->site->first_line)
            fprintf(out, ":%d", node->site->first_line);
    }
    fprintf(out, "</title><rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" fill=\"#%06x\"/>",
            x, y, width > 2 ? width - 0.6 : width, ROW_HEIGHT - 1, colour_of(report, node));
    if (width >= 2 * TEXT_INDENT + 3 * COLUMN_WIDTH) {
        fprintf(out, "<text x=\"%.1f\" y=\"%u\">", x + TEXT_INDENT, y + ROW_HEIGHT - 5);
        size_t columns = (size_t)((width - 2 * TEXT_INDENT) / COLUMN_WIDTH);
        put_text(out, folded && text_width(name) > columns ? "…" : shorten(name, columns), columns);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static void put_heading(FILE *out, const struct report *report)
{
    const struct view *view = report->view;
    AUTO_FREE char *subject = describe_subject(view->profile);
    AUTO_FREE char *total = describe_total(view);
    fprintf(out, "<text x=\"%d\" y=\"24\" font-size=\"15\" font-weight=\"bold\">", MARGIN);
    put_text(out, subject, 125);
    fprintf(out, "</text>\n<text x=\"%d\" y=\"44\">", MARGIN);
    put_text(out, report->difference ?: total, SIZE_MAX);
    if (report->difference) {
        fprintf(
            out, "</text>\n<text x=\"%d\" y=\"65\">%s</text>\n", MARGIN,
            view_is_of_time(view)
                ? "Width is time in the head. Red is slower than in the base, and blue is faster."
                : "Width is memory in the head. Red is more than in the base, and blue is less.");
        return;
    }
    if (view->total.value != view->unfiltered.value)
        fprintf(out, ", selected from %s", view_format(view, view->unfiltered.value).text);
    if (view->profile->counters.lost)
        fprintf(out, "; %s samples were lost", format_count(view->profile->counters.lost).text);
    fputs(". Callers are above their callees; width is ", out);
    put_text(out, view->metric->name, SIZE_MAX);
    fputs(".</text>\n", out);
}

static void put_legend(FILE *out, const bool *used)
{
    double x = MARGIN;
    for (enum category category = 0; category < CATEGORY_COUNT; category++) {
        if (!used[category])
            continue;
        const char *name = category_name(category);
        fprintf(out,
                "<rect x=\"%.0f\" y=\"55\" width=\"11\" height=\"11\" fill=\"#%06x\"/>"
                "<text x=\"%.0f\" y=\"65\">%s</text>\n",
                x, category_colour(category), x + 15, name);
        x += 32 + COLUMN_WIDTH * (double)strlen(name);
    }
}

bool export_svg(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    const struct view *view = report->view;
    CLEANUP(paths_deinit) struct paths paths;
    paths_init(&paths, view, BY_METHOD, PATHS_WITH_GROUP | PATHS_WITH_STATE);
    uint64_t least = (uint64_t)((double)view->total.value * NARROWEST_BOX / GRAPH_WIDTH);
    CLEANUP(call_tree_deinit) call_tree tree = tree_of_paths(&paths, least ?: 1);
    if (report->baseline) {
        CLEANUP(paths_deinit) struct paths base;
        paths_init(&base, report->baseline, BY_METHOD, PATHS_WITH_STATE);
        tree_set_baselines(&tree, &base);
    }
    if (!report->options->no_fold)
        tree_fold(&tree, view->total.value / 100 * FOLD_TOLERANCE_PERCENT + 1);

    bool used[CATEGORY_COUNT] = {0};
    unsigned rows = 0;
    vec_for_each (node, &tree) {
        used[node->site->category] = true;
        rows = node->depth < rows ? rows : node->depth + 1;
    }
    unsigned height = HEADER_HEIGHT + rows * ROW_HEIGHT + MARGIN;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d "
            "%u\" "
            "font-family=\"Menlo, Consolas, 'DejaVu Sans Mono', monospace\" font-size=\"11\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#ffffff\"/>\n",
            WIDTH, height, WIDTH, height);
    put_heading(out, report);
    if (!report->baseline)
        put_legend(out, used);
    vec_for_each (node, &tree)
        put_box(out, report, node);
    fputs("</svg>\n", out);
    return true;
}
