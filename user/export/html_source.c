#include "export/html_source.h"

#include <inttypes.h>

#include "analysis/listing.h"
#include "base/text.h"

static void write_signed(struct json *json, int64_t number)
{
    struct formatted digits;
    snprintf(digits.text, sizeof(digits.text), "%" PRId64, number);
    json_literal(json, NULL, digits.text);
}

/* Returns how many lines of source it had. */
static size_t write_listing(struct json *json, const struct listing *listing)
{
    size_t lines = 0;
    json_break(json);
    json_open(json, NULL, '{');
    json_open(json, "remarks", '[');
    vec_for_each (remark, &listing->remarks)
        json_text(json, NULL, *remark);
    json_close(json, ']');
    json_open(json, "lines", '[');
    vec_for_each (line, &listing->lines) {
        AUTO_FREE char *text = line->text ? listed_text(line->text) : NULL;
        json_open(json, NULL, '[');
        write_signed(json, line->recorded);
        write_signed(json, line->number);
        json_text(json, NULL, text);
        json_close(json, ']');
        lines += text != NULL;
    }
    json_close(json, ']');
    json_close(json, '}');
    return lines;
}

uint32_t *html_write_source(struct json *json, const struct view *view, const text_list *folders)
{
    CLEANUP(lister_deinit) struct lister lister;
    lister_init(&lister, view, folders);
    AUTO_FREE uint32_t *numbers = xcalloc(lister.buckets.sites.count, sizeof(*numbers));
    uint32_t listed = 0;
    size_t lines = 0, found = 0;
    json_open(json, "listings", '[');
    for (size_t id = 1; id < lister.buckets.sites.count; id++) {
        if (!lister.definitions[id].lines.count)
            continue;
        CLEANUP(listing_deinit)
        struct listing listing = listing_of(&lister, &lister.definitions[id]);
        size_t own = write_listing(json, &listing);
        numbers[id] = ++listed;
        lines += own;
        found += own > 0;
    }
    json_close(json, ']');
    message("the page holds the source of %s of %s methods, %s lines in all%s",
            format_count(found).text, format_count(listed).text, format_count(lines).text,
            found < listed && !folders->count ? ". If the rest has moved, give --source-dir" : "");

    uint32_t *of_site = xcalloc(view->sites.all.count, sizeof(*of_site));
    for (size_t site = 0; site < view->sites.all.count; site++)
        of_site[site] = numbers[lister.buckets.of_site[site]];
    return of_site;
}
