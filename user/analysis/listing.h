/* The lines of source that are shown for a method, each with its time. */
#pragma once

#include "analysis/source.h"
#include "analysis/tally.h"

/* One method with its blocks, or a block that is in no method. Lines are as they were recorded. */
struct definition {
    const char *name;
    const struct site *site;
    int32_t first_line; /* of the method itself; 0 if only its blocks were seen */
    VEC(const struct tally_entry *) lines; /* by number */
    uint64_t unnumbered;                   /* the self time that has no line */
};

/* It looks for a file once, however many methods that has. */
struct lister {
    const struct view *view;
    const text_list *folders;
    struct buckets buckets;         /* BY_DEFINITION */
    struct definition *definitions; /* by bucket */
    tally lines;
    struct map lookups; /* by a hash of the path */
};

struct listed_line {
    int64_t recorded;               /* its number in the profile */
    int64_t number;                 /* in the file as it is now */
    const char *text;               /* NULL if there is no such line; it is the lister's */
    const struct tally_entry *time; /* or NULL */
    bool follows_gap;
};

struct listing {
    VEC(char *) remarks; /* on a file that is missing, or has moved or changed */
    VEC(struct listed_line) lines;
};

/*
 * The paths in a profile were chosen by whoever made it. So before any is read, this gives up the
 * rights that sudo lent, for good. It fails if one of the folders cannot be used.
 */
bool listing_prepare(const text_list *folders, struct error *err);

/* Its arguments must outlive it. */
void lister_init(struct lister *lister, const struct view *view, const text_list *folders);
void lister_deinit(struct lister *lister);

struct definition *definition_of(const struct lister *lister, const struct site *site);

/* The whole of a short method, and of a long one what is near its sampled lines. It must have some.
 */
struct listing listing_of(struct lister *lister, const struct definition *definition);
void listing_deinit(struct listing *listing);

/* A line's text as it is shown: printable, with blanks for tabs, and cut if long. To free(). */
char *listed_text(const char *text);
