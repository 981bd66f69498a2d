/* Frames as reports show them: with their text at hand, a short path and a category. */
#pragma once

#include "analysis/roots.h"

#define OWNER_APPLICATION "(application)"
#define OWNER_STDLIB "(stdlib)"
#define OWNER_CORE "(core)"

enum category {
    CATEGORY_APPLICATION,
    CATEGORY_GEM,
    CATEGORY_CORE, /* C methods, builtins and the standard library */
    CATEGORY_NATIVE,
    CATEGORY_KERNEL,
    CATEGORY_GC,
    CATEGORY_WAIT,
    CATEGORY_OTHER, /* markers */
    CATEGORY_COUNT,
};

/* Only the names are never NULL. */
struct site {
    const char *name; /* without what differs between processes, as in a Rails template's */
    const char *exact_name;
    const char *file;
    const char *library;
    const char *build_id;
    const char *place; /* for a method: its short path, or its library's name */
    const char *owner; /* for Ruby code: its gem, or one of OWNER_* */
    uint64_t address;
    int32_t line; /* 0 if unknown; code that was evaluated can have negative ones */
    int32_t first_line;
    enum frame_kind kind;
    enum category category;
    uint32_t flags;
};

/* A frame's id is also that of its site. Markers that reports make up come after those. */
struct sites {
    VEC(struct site) all;
    bool for_people;
    root_list roots;
    const char *root; /* the one of `roots` that short paths use; NULL if none or several */
    uint32_t *loaded; /* NULL, or by context: the marker of the gem being loaded, or 0 */
    uint32_t no_ruby; /* the marker that stands in for an empty stack */
    uint32_t states;  /* the first of STATE_COUNT markers, such as [GC mark] */
    struct strings strings;
};

/*
 * The profile must outlive them. If it is part of another, `whole` is the sites of the other, so
 * that paths read the same in both; otherwise NULL.
 *
 * For people, a template is named for its file, and a builtin that is written in Ruby is a C method
 * like the others, whose line, file and gem are its caller's. Scripts and the gate match the names
 * and paths that they always did.
 */
void sites_init(struct sites *sites, const struct profile *profile, bool for_people,
                const struct sites *whole);
void sites_deinit(struct sites *sites);

/* The end of `path` that reports show. */
const char *sites_short_path(const struct sites *sites, const char *path);

/* What `owner` is for Ruby code in that file. */
const char *sites_owner_of(struct sites *sites, const char *path);

uint32_t sites_add_marker(struct sites *sites, const char *name, enum category category);

/* Whether it is part of the native stack, which `--frames ruby` leaves out. */
static inline bool site_is_native(const struct site *site)
{
    return site->kind == FRAME_NATIVE || site->kind == FRAME_KERNEL ||
           (site->flags & FRAME_ABOUT_NATIVE);
}

/* The name of its bucket in BY_DEFINITION: a pointer into `site->name`. */
const char *site_definition_name(const struct site *site);

/*
 * Whether only its first line tells it from others of its name and file: true of blocks, and of the
 * methods of anonymous classes. Any other method is the same one wherever in its file it has moved.
 */
bool site_goes_by_line(const struct site *site);

/* The same for all sites of one method or block. */
uint64_t site_method_key(const struct site *site);

const char *category_name(enum category category);

/* The ways to put sites together. Those with no place in one are left to their callers. */
enum grouping {
    BY_SITE,
    BY_METHOD,   /* Ruby methods and blocks, C methods and native functions */
    BY_NAME,     /* the same, whatever their file and line */
    BY_SPELLING, /* by name, and for Ruby code by file and line */
    BY_RUBY_METHOD,
    BY_LINE,       /* of Ruby code, as are all that follow */
    BY_SCOPE,      /* a method, class body or file together with its blocks */
    BY_DEFINITION, /* the same, but a block that is in no method stands alone */
    BY_DEFINITION_LINE,
    BY_FILE,
    BY_OWNER,
};

/* Sites put together. Bucket 0 holds those that have no place. */
struct buckets {
    enum grouping grouping;
    uint32_t *of_site;
    id_list sites; /* by bucket: its first site */
};

void buckets_init(struct buckets *buckets, const struct sites *sites, enum grouping grouping);
void buckets_deinit(struct buckets *buckets);
