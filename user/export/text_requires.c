#include "export/text_requires.h"

#include "analysis/requires.h"
#include "base/text.h"
#include "export/text_cells.h"

#define MAX_INDENTED_DEPTH 40

static void print_time(FILE *out, const struct view *view, uint64_t value)
{
    fprintf(out, "%9s  ", value ? view_format(view, value).text : "");
}

static void print_file(FILE *out, const struct view *view, const struct required_file *file)
{
    text_amount(out, view, file->total);
    print_time(out, view, file->compiling + file->running);
    print_time(out, view, file->compiling);
    print_time(out, view, file->running);
    fprintf(out, "%*s",
            2 * (int)(file->depth < MAX_INDENTED_DEPTH ? file->depth : MAX_INDENTED_DEPTH), "");
    text_print(out, text_path(view, file->path));
    putc('\n', out);
}

void text_requires(FILE *out, const struct view *view, double min_percent)
{
    CLEANUP(require_tree_deinit) require_tree tree = require_tree_of(view);
    struct required_file all = {.path = "(all files)"};
    vec_for_each (file, &tree) {
        all.compiling += file->compiling;
        all.running += file->running;
    }
    all.total = all.compiling + all.running;
    text_heading(out, "Total");
    fprintf(out, "%9s  %9s  %9s  %s\n", "Own", "Compiling", "Running", "File");
    size_t left_out = 0;
    vec_for_each (file, &tree) {
        if (view_percent(view, file->total) >= min_percent)
            print_file(out, view, file);
        else
            left_out++;
    }
    if (left_out)
        fprintf(out, "%15s  and %s below %g%%; --min-percent sets that\n", "",
                format_count(left_out).text, min_percent);
    if (tree.count)
        print_file(out, view, &all);
    if (all.total < view->total.value)
        print_file(out, view,
                   &(struct required_file){.path = "(outside any require)",
                                           .total = view->total.value - all.total});
    fputs("\nOwn time leaves out the files beneath. Compiling includes the search for a file, and "
          "all the loading of an extension.\n",
          out);
}
