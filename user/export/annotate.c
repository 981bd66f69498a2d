#include "export/annotate.h"

#include "analysis/listing.h"
#include "analysis/pattern.h"
#include "base/text.h"
#include "export/describe.h"
#include "export/text_cells.h"

struct annotator {
    const struct view *view;
    const struct annotate_options *options;
    struct lister *lister;
    FILE *out;
};

static void print_remark(FILE *out, const char *remark)
{
    fputs("  (", out);
    text_print(out, remark);
    fputs(")\n", out);
}

static void print_line(const struct annotator *annotator, const struct listed_line *line)
{
    FILE *out = annotator->out;
    const struct tally_entry *time = line->time;
    AUTO_FREE char *text = listed_text(line->text ?: "");
    if (line->follows_gap)
        fprintf(out, "%39s\n", "...");
    text_amount(out, annotator->view, time ? time->self : 0);
    text_amount(out, annotator->view, time ? time->total : 0);
    fprintf(out, "%5lld%c| %s\n", (long long)line->number, time && time->jit ? '~' : ' ', text);
}

static void print_listing(const struct annotator *annotator, const struct definition *definition)
{
    CLEANUP(listing_deinit) struct listing listing = listing_of(annotator->lister, definition);
    vec_for_each (remark, &listing.remarks)
        print_remark(annotator->out, *remark);
    text_heading(annotator->out, "Self");
    text_heading(annotator->out, "Total");
    fputs(" Line\n", annotator->out);
    vec_for_each (line, &listing.lines)
        print_line(annotator, line);
}

static void print_method(struct annotator *annotator, const struct tally_entry *method)
{
    const struct view *view = annotator->view;
    FILE *out = annotator->out;
    const struct definition *definition = definition_of(annotator->lister, method->site);
    struct site heading = *method->site;
    heading.name = definition->name;
    putc('\n', out);
    text_site(out, &heading, 0, definition->first_line);
    fprintf(out, "  self %.1f%% (%s), total %.1f%% (%s)\n", view_percent(view, method->self),
            view_format(view, method->self).text, view_percent(view, method->total),
            view_format(view, method->total).text);
    if (!definition->lines.count) {
        print_remark(out, "the profile has no line numbers for it");
        return;
    }

    print_listing(annotator, definition);
    if (definition->unnumbered)
        fprintf(out, "  (%s of its %s has no line number)\n",
                view_format(view, definition->unnumbered).text,
                view_is_of_time(view) ? "self time" : "own");
}

/* Keeps the Ruby methods that the pattern stands for, with their blocks, or all of them. */
static bool choose_methods(const struct annotator *annotator, tally *methods, struct error *err)
{
    const struct sites *sites = &annotator->view->sites;
    const char *pattern = annotator->options->method;
    AUTO_FREE bool *matched = xcalloc(sites->all.count, sizeof(bool));
    CLEANUP(buckets_deinit) struct buckets scopes;
    buckets_init(&scopes, sites, BY_SCOPE);
    AUTO_FREE bool *chosen = xcalloc(scopes.sites.count, sizeof(bool));
    if (pattern && !pattern_match(sites, pattern, true, matched, err))
        return false;
    for (size_t site = 0; site < sites->all.count; site++)
        chosen[scopes.of_site[site]] |= matched[site] || !pattern;
    chosen[0] = false;
    vec_for_each (method, methods)
        if (!chosen[scopes.of_site[method->site - sites->all.items]])
            method->total = 0;
    tally_rank(methods, annotator->options->order);
    if (methods->count || (!pattern && !annotator->view->rows.count))
        return true;
    if (pattern)
        return fail(err, "no sampled method with Ruby source matches '%s'. %s", pattern,
                    describe_no_match(annotator->view));
    return fail(err, "the profile names no Ruby source file. 'rbpf report' shows what it has");
}

static void print_methods(struct annotator *annotator, const tally *methods)
{
    size_t limit = annotator->options->limit ?: ANNOTATE_DEFAULT_LIMIT;
    AUTO_FREE char *total = describe_total(annotator->view);
    fprintf(annotator->out, "%s. Self %s includes the C methods that a line called itself.\n",
            total, view_is_of_time(annotator->view) ? "time" : "memory");
    bool jit = false;
    for (size_t i = 0; i < methods->count && i < limit; i++) {
        print_method(annotator, &methods->items[i]);
        jit |= methods->items[i].jit > 0;
    }
    if (jit)
        fputs("\n~ marks a line that was sampled in JIT code, where lines are approximate.\n",
              annotator->out);
    if (methods->count > limit)
        fprintf(annotator->out, "\n%s more methods: see --method and --limit.\n",
                format_count(methods->count - limit).text);
}

bool annotate(const struct view *view, const struct annotate_options *options, FILE *out,
              struct error *err)
{
    CLEANUP(lister_deinit) struct lister lister;
    lister_init(&lister, view, &options->source_folders);
    struct annotator annotator = {.view = view, .options = options, .lister = &lister, .out = out};
    CLEANUP(tally_deinit) tally methods = tally_buckets(view, &lister.buckets);
    if (!choose_methods(&annotator, &methods, err))
        return false;
    print_methods(&annotator, &methods);
    return true;
}
