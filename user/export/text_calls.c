/* The text reports that follow calls: the tree, and a method's callers and callees. */
#include "export/text_calls.h"

#include "analysis/neighbours.h"
#include "analysis/pattern.h"
#include "analysis/tree.h"
#include "base/compare.h"
#include "base/text.h"
#include "export/describe.h"
#include "export/text_cells.h"

#define DEFAULT_MIN_PERCENT 1.0
#define SUBJECTS_SHOWN 5

struct branch {
    const struct tree_node *node;
    uint32_t level;
    bool last;   /* of its siblings */
    bool forked; /* it has siblings */
};

struct printer {
    const struct view *view;
    call_tree tree;
    VEC(struct branch) pending;
    VEC(bool) rails; /* by level: whether a sibling is still to come */
    FILE *out;
};

static int compare_branches(const void *first, const void *second)
{
    const struct branch *a = first, *b = second;
    return compare_numbers(a->node->total, b->node->total)
               ?: compare_numbers((uintptr_t)b->node, (uintptr_t)a->node);
}

/* Only a fork indents: Rails' hundreds of frames would otherwise leave the screen. */
static void push_children(struct printer *printer, const struct tree_node *first, uint32_t depth,
                          uint32_t level)
{
    size_t before = printer->pending.count;
    const struct tree_node *end = printer->tree.items + printer->tree.count;
    for (const struct tree_node *node = first; node < end && node->depth == depth;
         node += node->descendants + 1)
        vec_push(&printer->pending, (struct branch){.node = node});
    size_t count = printer->pending.count - before;
    if (!count)
        return;
    struct branch *children = printer->pending.items + before;
    qsort(children, count, sizeof(*children), compare_branches);
    for (size_t i = 0; i < count; i++) {
        children[i].forked = count > 1;
        children[i].level = level + (count > 1);
        children[i].last = i == 0;
    }
}

static void print_rails(const struct printer *printer, const struct branch *branch)
{
    for (uint32_t level = 1; level <= branch->level; level++) {
        bool more = printer->rails.items[level];
        if (level == branch->level && branch->forked)
            fputs(more ? "|- " : "`- ", printer->out);
        else
            fputs(more ? "|  " : "   ", printer->out);
    }
}

static void print_branch(struct printer *printer, struct branch branch)
{
    while (printer->rails.count <= branch.level)
        vec_push(&printer->rails, false);
    if (branch.forked)
        printer->rails.items[branch.level] = !branch.last;

    const struct tree_node *node = branch.node;
    text_amount(printer->out, printer->view, node->folded ? 0 : node->total);
    text_amount(printer->out, printer->view, node->self);
    print_rails(printer, &branch);
    if (node->folded)
        fprintf(printer->out, "... %u library frames\n", node->folded);
    else
        text_site(printer->out, node->site, 0, node->site->first_line);
    push_children(printer, node + 1, node->depth + 1, branch.level);
}

void text_tree(const struct report *report, FILE *out)
{
    const struct view *view = report->view;
    double percent = report->options->min_percent ?: DEFAULT_MIN_PERCENT;
    CLEANUP(paths_deinit) struct paths paths;
    paths_init(&paths, view, BY_METHOD, PATHS_WITH_GROUP | PATHS_WITH_STATE);
    uint64_t least = (uint64_t)((double)view->total.value * percent / 100) ?: 1;
    struct printer printer = {.view = view, .tree = tree_of_paths(&paths, least), .out = out};
    if (!report->options->no_fold)
        tree_fold(&printer.tree, least);

    text_heading(out, "Total");
    text_heading(out, "Self");
    fputs("Call tree\n", out);
    push_children(&printer, printer.tree.items, 0, 0);
    while (printer.pending.count)
        print_branch(&printer, printer.pending.items[--printer.pending.count]);
    fprintf(out,
            "\nA line calls the one below it; branches mark several callees.\n"
            "Calls under %g%% are left out: see --min-percent.\n",
            percent);
    vec_deinit(&printer.tree);
    vec_deinit(&printer.pending);
    vec_deinit(&printer.rails);
}

static void print_route(const struct route *route, uint64_t total, FILE *out)
{
    fprintf(out, "%27svia ", "");
    text_print(out, route->first->name);
    if (route->length > 2)
        fprintf(out, " > %u more", route->length - 2);
    if (route->length > 1) {
        fputs(" > ", out);
        text_print(out, route->last->name);
    }
    if (route->total < total)
        fprintf(out, " (%.0f%%)", 100.0 * (double)route->total / (double)total);
    putc('\n', out);
}

/* Native code has no application to step to. */
static void find_neighbours(struct neighbours *found, const struct report *report,
                            const struct buckets *buckets, const struct site *subject, bool callers)
{
    const struct view *view = report->view;
    uint32_t bucket = buckets->of_site[subject - view->sites.all.items];
    if (report->options->no_fold || site_is_native(subject))
        *found = (struct neighbours){
            .entries = (callers ? tally_callers : tally_callees)(view, buckets, bucket)};
    else
        neighbours_init(found, view, buckets, bucket, callers);
}

static void print_neighbours(const struct report *report, const struct buckets *buckets,
                             const struct tally_entry *subject, bool callers, FILE *out)
{
    const struct view *view = report->view;
    CLEANUP(neighbours_deinit) struct neighbours found;
    find_neighbours(&found, report, buckets, subject->site, callers);
    const struct site nobody = {.name = callers ? "(the root)" : "(self)"};
    found.entries.items[0].site = &nobody;
    tally_rank(&found.entries, BY_TOTAL);
    const tally entries = found.entries;

    fprintf(out, "\n%s of ", callers ? "Callers" : "Callees");
    text_site(out, subject->site, 0, subject->site->first_line);
    text_heading(out, "Total");
    fprintf(out, "Of its %s\n", view_format(view, subject->total).text);
    size_t limit = report->options->limit ?: TEXT_DEFAULT_LIMIT;
    for (size_t i = 0; i < entries.count && i < limit; i++) {
        const struct tally_entry *entry = &entries.items[i];
        text_amount(out, view, entry->total);
        fprintf(out, "%5.1f%%  ", 100.0 * (double)entry->total / (double)subject->total);
        text_site(out, entry->site, 0, entry->site->first_line);
        if (!found.routes || entry->site == &nobody)
            continue;
        const struct route *route =
            &found.routes[buckets->of_site[entry->site - view->sites.all.items]];
        if (route->first)
            print_route(route, entry->total, out);
    }
    text_left_out(out, entries.count > limit ? entries.count - limit : 0);
    uint64_t sum = 0;
    vec_for_each (entry, &entries)
        sum += entry->total;
    if (sum > subject->total)
        fputs("It is on some stacks more than once, so the shares add up to over 100%.\n", out);
}

static bool print_calls(const struct report *report, const char *pattern, bool callers, FILE *out,
                        struct error *err)
{
    const struct view *view = report->view;
    AUTO_FREE bool *matched = xcalloc(view->sites.all.count, sizeof(*matched));
    if (!pattern_match(&view->sites, pattern, true, matched, err))
        return false;
    /* A Ruby method's caller is the Ruby method before it, whatever native code lies between. */
    bool ruby_caller = callers;
    vec_for_each (site, &view->sites.all)
        ruby_caller &= !matched[site - view->sites.all.items] || !site_is_native(site);
    CLEANUP(buckets_deinit) struct buckets buckets;
    buckets_init(&buckets, &view->sites, ruby_caller ? BY_RUBY_METHOD : BY_METHOD);
    CLEANUP(tally_deinit) tally methods = tally_buckets(view, &buckets);
    tally_rank(&methods, BY_TOTAL);

    /* A bucket's first site stands for it, but a template has another exact name in each. */
    for (size_t site = 0; site < view->sites.all.count; site++)
        if (matched[site] && buckets.of_site[site])
            matched[buckets.sites.items[buckets.of_site[site]]] = true;

    size_t found = 0, shown = report->options->limit == SIZE_MAX ? SIZE_MAX : SUBJECTS_SHOWN;
    vec_for_each (method, &methods)
        if (matched[method->site - view->sites.all.items] && ++found <= shown)
            print_neighbours(report, &buckets, method, callers, out);
    if (found > shown)
        fprintf(out,
                "\n%zu more methods match; give more of the name, or --limit 0, to see them.\n",
                found - shown);
    return found ||
           fail(err, "no sampled method matches '%s'. %s", pattern, describe_no_match(view));
}

bool text_calls(const struct report *report, FILE *out, struct error *err)
{
    const struct report_options *options = report->options;
    return (!options->callers || print_calls(report, options->callers, true, out, err)) &&
           (!options->callees || print_calls(report, options->callees, false, out, err));
}
