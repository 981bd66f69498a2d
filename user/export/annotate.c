#include "export/annotate.h"

#include <errno.h>
#include <string.h>

#include "analysis/pattern.h"
#include "analysis/source.h"
#include "base/compare.h"
#include "base/text.h"
#include "export/describe.h"
#include "export/text_cells.h"

#define CONTEXT_LINES 2
#define WHOLE_METHOD_LINES 40 /* a longer one is shown only around its sampled lines */
#define LINE_MAX_BYTES 300

/* One method with its blocks, or a block that is in no method. Lines are as they were recorded. */
struct listing {
    const char *name;
    const struct site *site;
    int32_t first_line; /* of the method itself; 0 if only its blocks were seen */
    VEC(const struct tally_entry *) lines; /* by number */
    uint64_t unnumbered;                   /* the self time that has no line */
    const struct source_file *source;
    int64_t shift; /* how far down it has moved since */
};

/* A file is looked for once, however many methods it has. */
struct lookup {
    struct source_file source; /* empty if it was not found */
    char *failure;
};

struct annotator {
    const struct view *view;
    const struct annotate_options *options;
    struct buckets definitions;
    tally lines;
    struct listing *listings; /* by definition */
    struct map lookups;       /* by a hash of the path */
    FILE *out;
};

static struct listing *listing_of(const struct annotator *annotator, const struct site *site)
{
    return &annotator
                ->listings[annotator->definitions.of_site[site - annotator->view->sites.all.items]];
}

static int compare_lines(const void *first, const void *second)
{
    int32_t a = ((const struct tally_entry *)first)->site->line;
    int32_t b = ((const struct tally_entry *)second)->site->line;
    return (a > b) - (a < b);
}

/* Fills all listings, in one pass over the sites and one over the lines. */
static void gather(struct annotator *annotator)
{
    const struct view *view = annotator->view;
    buckets_init(&annotator->definitions, &view->sites, BY_DEFINITION);
    annotator->listings = xcalloc(annotator->definitions.sites.count, sizeof(struct listing));
    vec_for_each (site, &view->sites.all) {
        struct listing *listing = listing_of(annotator, site);
        listing->site = listing->site ?: site;
        listing->name = site_definition_name(site);
        if (!listing->first_line && listing->name == site->name)
            listing->first_line = site->first_line;
    }

    CLEANUP(buckets_deinit) struct buckets lines;
    buckets_init(&lines, &view->sites, BY_DEFINITION_LINE);
    annotator->lines = tally_buckets(view, &lines);
    vec_sort(&annotator->lines, compare_lines);
    vec_for_each (line, &annotator->lines) {
        struct listing *listing = listing_of(annotator, line->site);
        if (line->site->line)
            vec_push(&listing->lines, line);
        else
            listing->unnumbered += line->self;
    }
}

static void annotator_deinit(struct annotator *annotator)
{
    for (size_t i = 0; i < annotator->definitions.sites.count; i++)
        vec_deinit(&annotator->listings[i].lines);
    free(annotator->listings);
    map_for_each (slot, &annotator->lookups) {
        struct lookup *lookup = slot->pointer;
        source_file_deinit(&lookup->source);
        free(lookup->failure);
    }
    map_deinit_and_free(&annotator->lookups);
    buckets_deinit(&annotator->definitions);
    tally_deinit(&annotator->lines);
}

static const struct lookup *look_up(struct annotator *annotator, const char *path)
{
    uint64_t key = hash_bytes(0, path, strlen(path));
    struct lookup *lookup = map_get(&annotator->lookups, key);
    if (lookup)
        return lookup;
    lookup = xcalloc(1, sizeof(*lookup));
    map_put(&annotator->lookups, key, lookup);
    struct error err;
    if (!source_file_open(&lookup->source, path, &annotator->options->source_folders, &err)) {
        if (err.code == ENOENT)
            fail_advise(&err, "If the source has moved, give --source-dir");
        lookup->failure = xasprintf("no source: %s", err.message);
    }
    return lookup;
}

static void print_remark(FILE *out, const char *remark)
{
    fputs("  (", out);
    text_print(out, remark);
    fputs(")\n", out);
}

/* Profiles hold no source, so a change shows only in where `def` stands, and in the file's date. */
static void check_source(const struct annotator *annotator, struct listing *listing)
{
    const struct profile *profile = annotator->view->profile;
    const struct source_file *source = listing->source;
    int32_t first = listing->first_line;
    uint32_t found = source_find_definition(source, listing->name, first);
    bool in_place = strcmp(source->path, listing->site->file) == 0;
    bool newer = profile->start_unix_ns &&
                 source->modified_unix_ns > profile->start_unix_ns + profile->span_ns;
    AUTO_FREE char *origin = xasprintf("read from %s", source->path);
    if (!in_place)
        print_remark(annotator->out, origin);

    /* A method that was not made by `def` may share its name with one that was. */
    if (first > 0 && found && found != (uint32_t)first &&
        (newer || !in_place || !profile->start_unix_ns)) {
        listing->shift = (int64_t)found - first;
        fprintf(annotator->out,
                "  (the file has changed: the method moved from line %d to line %u, "
                "and its times are shown there)\n",
                first, found);
    } else if (listing->lines.items[listing->lines.count - 1]->site->line >
               (int64_t)source->lines.count) {
        print_remark(annotator->out,
                     "the file has changed: it is shorter than when it was recorded");
    } else if (newer && (in_place || (first > 1 && !found && strpbrk(listing->name, "#.")))) {
        print_remark(annotator->out,
                     "the file may have changed since the recording, so lines may not match");
    }
}

static void print_source(FILE *out, const char *text)
{
    AUTO_FREE char *rest = xstrndup(text, LINE_MAX_BYTES);
    for (char *next = rest, *part; (part = strsep(&next, "\t"));) {
        text_print(out, part);
        fputs(next ? "    " : "", out);
    }
    fputs(strlen(text) > LINE_MAX_BYTES ? "..." : "", out);
}

static void print_line(const struct annotator *annotator, const struct listing *listing,
                       int64_t line, const struct tally_entry *time)
{
    FILE *out = annotator->out;
    int64_t now = line + listing->shift;
    bool exists = now >= 1 && now <= (int64_t)listing->source->lines.count;
    if (!exists && !time)
        return;
    text_amount(out, annotator->view, time ? time->self : 0);
    text_amount(out, annotator->view, time ? time->total : 0);
    fprintf(out, "%5lld%c| ", (long long)now, time && time->jit ? '~' : ' ');
    if (exists)
        print_source(out, listing->source->lines.items[now - 1]);
    putc('\n', out);
}

/* The lines of the whole method, or none, if it is too long or its ends cannot be found. */
static void find_extent(const struct listing *listing, int64_t *first, int64_t *last)
{
    int64_t now = listing->first_line + listing->shift;
    *first = 1;
    *last = 0;
    if (listing->first_line <= 0 || !listing->source->lines.count ||
        source_find_definition(listing->source, listing->name, (int32_t)now) != now)
        return;
    int64_t end = source_find_end(listing->source, (uint32_t)now);
    *first = listing->first_line;
    *last = end && end - now < WHOLE_METHOD_LINES ? end - listing->shift : *first;
}

static void print_range(const struct annotator *annotator, const struct listing *listing,
                        int64_t first, int64_t last, int64_t *printed, size_t *next)
{
    if (*printed > 0 && first > *printed + 1 && first <= last && listing->source->text)
        fprintf(annotator->out, "%39s\n", "...");
    for (int64_t line = first > *printed ? first : *printed + 1; line <= last; line++) {
        bool timed =
            *next < listing->lines.count && listing->lines.items[*next]->site->line == line;
        print_line(annotator, listing, line, timed ? listing->lines.items[(*next)++] : NULL);
        *printed = line;
    }
}

static void print_lines(const struct annotator *annotator, const struct listing *listing)
{
    int64_t first, last, printed = INT64_MIN;
    find_extent(listing, &first, &last);
    text_heading(annotator->out, "Self");
    text_heading(annotator->out, "Total");
    fputs(" Line\n", annotator->out);
    for (size_t next = 0; next < listing->lines.count;) {
        int64_t line = listing->lines.items[next]->site->line;
        if (first <= last && line >= first && printed < last)
            print_range(annotator, listing, first, last, &printed, &next);
        else
            print_range(annotator, listing, line - CONTEXT_LINES, line + CONTEXT_LINES, &printed,
                        &next);
    }
}

static void print_method(struct annotator *annotator, const struct tally_entry *method)
{
    const struct view *view = annotator->view;
    FILE *out = annotator->out;
    struct listing *listing = listing_of(annotator, method->site);
    struct site heading = *method->site;
    heading.name = listing->name;
    putc('\n', out);
    text_site(out, &heading, 0, listing->first_line);
    fprintf(out, "  self %.1f%% (%s), total %.1f%% (%s)\n", view_percent(view, method->self),
            view_format(view, method->self).text, view_percent(view, method->total),
            view_format(view, method->total).text);
    if (!listing->lines.count) {
        print_remark(out, "the profile has no line numbers for it");
        return;
    }

    const struct lookup *lookup = look_up(annotator, method->site->file);
    listing->source = &lookup->source;
    if (lookup->failure)
        print_remark(out, lookup->failure);
    else
        check_source(annotator, listing);
    print_lines(annotator, listing);
    if (listing->unnumbered)
        fprintf(out, "  (%s of its %s has no line number)\n",
                view_format(view, listing->unnumbered).text,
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
    CLEANUP(annotator_deinit)
    struct annotator annotator = {.view = view, .options = options, .out = out};
    gather(&annotator);
    CLEANUP(tally_deinit) tally methods = tally_buckets(view, &annotator.definitions);
    if (!choose_methods(&annotator, &methods, err))
        return false;
    print_methods(&annotator, &methods);
    return true;
}
