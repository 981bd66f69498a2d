#include "analysis/listing.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/compare.h"
#include "base/line.h"
#include "base/text.h"
#include "base/user.h"

#define CONTEXT_LINES 2
#define WHOLE_METHOD_LINES 40 /* a longer one is shown only around its sampled lines */
#define LINE_MAX_BYTES 300

struct lookup {
    struct source_file source; /* empty if it was not found */
    char *failure;
};

struct builder {
    struct listing listing;
    const struct definition *definition;
    const struct source_file *source;
    int64_t shift;  /* how far down the method has moved since the recording */
    int64_t listed; /* the last line so far */
    size_t next;    /* of the definition's lines */
    bool has_gap;
};

bool listing_prepare(const text_list *folders, struct error *err)
{
    if (!become_invoking_user(err))
        return false;
    struct stat status;
    vec_for_each (folder, folders) {
        errno = ENOTDIR;
        if (stat(*folder, &status) != 0 || !S_ISDIR(status.st_mode))
            return fail_errno(err, "cannot use --source-dir %s", *folder);
    }
    return true;
}

struct definition *definition_of(const struct lister *lister, const struct site *site)
{
    return &lister->definitions[lister->buckets.of_site[site - lister->view->sites.all.items]];
}

static int compare_lines(const void *first, const void *second)
{
    int32_t a = ((const struct tally_entry *)first)->site->line;
    int32_t b = ((const struct tally_entry *)second)->site->line;
    return (a > b) - (a < b);
}

/* Fills all definitions, in one pass over the sites and one over the lines. */
void lister_init(struct lister *lister, const struct view *view, const text_list *folders)
{
    *lister = (struct lister){.view = view, .folders = folders};
    buckets_init(&lister->buckets, &view->sites, BY_DEFINITION);
    lister->definitions = xcalloc(lister->buckets.sites.count, sizeof(struct definition));
    vec_for_each (site, &view->sites.all) {
        struct definition *definition = definition_of(lister, site);
        definition->site = definition->site ?: site;
        definition->name = site_definition_name(site);
        if (!definition->first_line && definition->name == site->name)
            definition->first_line = site->first_line;
    }

    CLEANUP(buckets_deinit) struct buckets lines;
    buckets_init(&lines, &view->sites, BY_DEFINITION_LINE);
    lister->lines = tally_buckets(view, &lines);
    vec_sort(&lister->lines, compare_lines);
    vec_for_each (line, &lister->lines) {
        struct definition *definition = definition_of(lister, line->site);
        if (line->site->line)
            vec_push(&definition->lines, line);
        else
            definition->unnumbered += line->self;
    }
}

void lister_deinit(struct lister *lister)
{
    for (size_t i = 0; i < lister->buckets.sites.count; i++)
        vec_deinit(&lister->definitions[i].lines);
    free(lister->definitions);
    map_for_each (slot, &lister->lookups) {
        struct lookup *lookup = slot->pointer;
        source_file_deinit(&lookup->source);
        free(lookup->failure);
    }
    map_deinit_and_free(&lister->lookups);
    buckets_deinit(&lister->buckets);
    tally_deinit(&lister->lines);
}

static const struct lookup *look_up(struct lister *lister, const char *path)
{
    uint64_t key = hash_bytes(0, path, strlen(path));
    struct lookup *lookup = map_get(&lister->lookups, key);
    if (lookup)
        return lookup;
    lookup = xcalloc(1, sizeof(*lookup));
    map_put(&lister->lookups, key, lookup);
    struct error err;
    if (!source_file_open(&lookup->source, path, lister->folders, &err)) {
        if (err.code == ENOENT)
            fail_advise(&err, "If the source has moved, give --source-dir");
        lookup->failure = xasprintf("no source: %s", err.message);
    }
    return lookup;
}

static bool is_template(const char *path)
{
    return text_ends_with(path, ".erb") || text_ends_with(path, ".haml") ||
           text_ends_with(path, ".slim");
}

/* Profiles hold no source, so a change shows only in where `def` stands, and in the file's date. */
static void check_source(struct builder *builder, const struct profile *profile)
{
    const struct definition *definition = builder->definition;
    const struct source_file *source = builder->source;
    int32_t first = definition->first_line;
    uint32_t found = source_find_definition(source, definition->name, first);
    bool in_place = strcmp(source->path, definition->site->file) == 0;
    bool newer = profile->start_unix_ns &&
                 source->modified_unix_ns > profile->start_unix_ns + profile->span_ns;
    if (!in_place)
        vec_push(&builder->listing.remarks, xasprintf("read from %s", source->path));

    /* A method that was not made by `def` may share its name with one that was. */
    char *change = NULL;
    if (first > 0 && found && found != (uint32_t)first &&
        (newer || !in_place || !profile->start_unix_ns)) {
        builder->shift = (int64_t)found - first;
        change = xasprintf("the file has changed: the method moved from line %d to line %u, "
                           "and its times are shown there",
                           first, found);
    } else if (definition->lines.items[definition->lines.count - 1]->site->line >
               (int64_t)source->lines.count) {
        change = xstrdup(is_template(source->path)
                             ? "lines past the end of a template are code that compiling it added"
                             : "the file has changed: it is shorter than when it was recorded");
    } else if (newer && (in_place || (first > 1 && !found && strpbrk(definition->name, "#.")))) {
        change = xstrdup("the file may have changed since the recording, so lines may not match");
    }
    if (change)
        vec_push(&builder->listing.remarks, change);
}

/* The lines of the whole method, or none, if it is too long or its ends cannot be found. */
static void find_extent(const struct builder *builder, int64_t *first, int64_t *last)
{
    const struct definition *definition = builder->definition;
    int64_t now = definition->first_line + builder->shift;
    *first = 1;
    *last = 0;
    if (definition->first_line <= 0 || !builder->source->lines.count ||
        source_find_definition(builder->source, definition->name, (int32_t)now) != now)
        return;
    int64_t end = source_find_end(builder->source, (uint32_t)now);
    *first = definition->first_line;
    *last = end && end - now < WHOLE_METHOD_LINES ? end - builder->shift : *first;
}

static void add_line(struct builder *builder, int64_t recorded)
{
    const struct definition *definition = builder->definition;
    struct listed_line line = {
        .recorded = recorded, .number = recorded + builder->shift, .follows_gap = builder->has_gap};
    if (builder->next < definition->lines.count &&
        definition->lines.items[builder->next]->site->line == recorded)
        line.time = definition->lines.items[builder->next++];
    if (line.number >= 1 && line.number <= (int64_t)builder->source->lines.count)
        line.text = builder->source->lines.items[line.number - 1];
    builder->listed = recorded;
    if (!line.text && !line.time)
        return;
    vec_push(&builder->listing.lines, line);
    builder->has_gap = false;
}

static void add_range(struct builder *builder, int64_t first, int64_t last)
{
    builder->has_gap = builder->listed > 0 && first > builder->listed + 1 && builder->source->text;
    for (int64_t line = first > builder->listed ? first : builder->listed + 1; line <= last; line++)
        add_line(builder, line);
}

/* Of the next sampled line, and of those that lie within its context in turn. */
static int64_t end_of_context(const struct builder *builder)
{
    const struct definition *definition = builder->definition;
    int64_t end = definition->lines.items[builder->next]->site->line;
    for (size_t i = builder->next;
         i < definition->lines.count && definition->lines.items[i]->site->line <= end; i++)
        end = (int64_t)definition->lines.items[i]->site->line + CONTEXT_LINES;
    return end;
}

struct listing listing_of(struct lister *lister, const struct definition *definition)
{
    const struct lookup *lookup = look_up(lister, definition->site->file);
    struct builder builder = {
        .definition = definition, .source = &lookup->source, .listed = INT64_MIN};
    if (lookup->failure)
        vec_push(&builder.listing.remarks, xstrdup(lookup->failure));
    else
        check_source(&builder, lister->view->profile);

    int64_t first, last;
    find_extent(&builder, &first, &last);
    while (builder.next < definition->lines.count) {
        int64_t line = definition->lines.items[builder.next]->site->line;
        if (first <= last && line >= first && builder.listed < last)
            add_range(&builder, first, last);
        else
            add_range(&builder, line - CONTEXT_LINES, end_of_context(&builder));
    }
    return builder.listing;
}

void listing_deinit(struct listing *listing)
{
    vec_for_each (remark, &listing->remarks)
        free(*remark);
    vec_deinit(&listing->remarks);
    vec_deinit(&listing->lines);
}

char *listed_text(const char *text)
{
    struct line line;
    line_begin(&line);
    AUTO_FREE char *rest = xstrndup(text, LINE_MAX_BYTES);
    for (char *next = rest, *part; (part = strsep(&next, "\t"));) {
        text_print(line.out, part);
        fputs(next ? "    " : "", line.out);
    }
    fputs(strlen(text) > LINE_MAX_BYTES ? "..." : "", line.out);
    return line_end(&line);
}
