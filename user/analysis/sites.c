#include "analysis/sites.h"

#include <ctype.h>
#include <string.h>

#include "analysis/names.h"
#include "analysis/origin.h"
#include "base/text.h"
#include "hash.h"
#include "profile/state_markers.h"

#define DIGITS "0123456789"
#define TEMPLATE_HASH_MIN_DIGITS 6

static const char *keep_text(struct sites *sites, const char *text, size_t length)
{
    uint32_t id = strings_intern(&sites->strings, text, length);
    return sites->strings.texts.items[id];
}

static size_t without_end(const char *text, size_t length, const char *characters)
{
    while (length && strchr(characters, text[length - 1]))
        length--;
    return length;
}

/* Rails compiles a template to a method _app_views_NAME__HASH_ID, with other numbers each time. */
static const char *steady_name(struct sites *sites, const char *name, const char *file)
{
    size_t id = without_end(name, strlen(name), DIGITS);
    size_t hash = id && name[id] && name[id - 1] == '_' ? without_end(name, id - 1, DIGITS) : 0;
    size_t stem = without_end(name, hash, "_");
    bool compiled = stem && hash - stem >= 2 && id - hash > TEMPLATE_HASH_MIN_DIGITS;
    return compiled && !text_ends_with(file, ".rb") ? keep_text(sites, name, stem) : name;
}

/* Such as "block in posts/_post.html.erb", for one of Rails' or Tilt's templates. */
static void name_template(struct sites *sites, struct site *site)
{
    if (site->name == site->exact_name && !strstr(site->name, "__tilt_"))
        return;
    const char *views = strstr(site->file, "/views/");
    const char *template = views ? views + strlen("/views/") : basename(site->file);
    int block = (int)(name_without_block(site->name) - site->name);
    AUTO_FREE char *name = xasprintf("%.*s%s", block, site->name, template);
    site->name = keep_text(sites, name, strlen(name));
}

/* Its blocks, and the code that runs a prelude, are the VM's own business. */
static void fold_builtin(struct site *site)
{
    site->kind = FRAME_CFUNC;
    site->place = site->owner = NULL;
    if (name_without_block(site->name) != site->name || site->name[0] == '<')
        site->flags |= FRAME_DISPATCH;
}

/* These two come with Ruby, but what they do is not the doing of whoever calls them. */
static const char *stdlib_owner(const struct sites *sites, const char *short_path)
{
    static const char *const gems[] = {"bundler", "rubygems"};
    const char *slash = strchr(short_path + strcspn(short_path, "0123456789"), '/');
    for (size_t i = 0; sites->for_people && slash && i < ARRAY_SIZE(gems); i++)
        if (text_starts_with(slash + 1, gems[i]) && strchr("/.", slash[1 + strlen(gems[i])]))
            return gems[i];
    return OWNER_STDLIB;
}

static const char *owner_of(struct sites *sites, const struct origin *origin)
{
    if (origin->kind == ORIGIN_GEM)
        return keep_text(sites, origin->gem, origin->gem_length);
    if (origin->kind == ORIGIN_STDLIB)
        return stdlib_owner(sites, origin->short_path);
    return origin->kind == ORIGIN_CORE ? OWNER_CORE : OWNER_APPLICATION;
}

const char *sites_owner_of(struct sites *sites, const char *path)
{
    struct origin origin = origin_of(path);
    return owner_of(sites, &origin);
}

static void classify_ruby(struct sites *sites, struct site *site)
{
    site->name = steady_name(sites, site->name, site->file);
    struct origin origin = origin_of(site->file);
    site->place = origin.short_path;
    site->owner = owner_of(sites, &origin);
    if (origin.kind != ORIGIN_APPLICATION)
        site->category = origin.kind == ORIGIN_GEM ? CATEGORY_GEM : CATEGORY_CORE;
    if (sites->for_people && origin.kind == ORIGIN_CORE)
        fold_builtin(site);
    else if (sites->for_people)
        name_template(sites, site);
}

static struct site site_of(struct sites *sites, const struct profile *profile,
                           const struct frame *frame)
{
    static const enum category categories[FRAME_KIND_COUNT] = {
        [FRAME_RUBY] = CATEGORY_APPLICATION, [FRAME_CFUNC] = CATEGORY_CORE,
        [FRAME_NATIVE] = CATEGORY_NATIVE,    [FRAME_KERNEL] = CATEGORY_KERNEL,
        [FRAME_MARKER] = CATEGORY_OTHER,
    };
    struct site site = {.name = profile_text(profile, frame->name) ?: MARKER_UNKNOWN,
                        .file = profile_text(profile, frame->file),
                        .library = profile_text(profile, frame->library),
                        .build_id = profile_text(profile, frame->build_id),
                        .address = frame->address,
                        .line = frame->line,
                        .first_line = frame->first_line,
                        .kind = frame->kind,
                        .category = categories[frame->kind],
                        .flags = frame->flags};
    site.exact_name = site.name;
    if (site.kind == FRAME_RUBY && site.file)
        classify_ruby(sites, &site);
    else if (site.kind == FRAME_KERNEL)
        site.place = "kernel";
    else if (site.kind == FRAME_NATIVE && site.library)
        site.place = basename(site.library);
    return site;
}

static bool is_application_file(const struct site *site)
{
    return site->category == CATEGORY_APPLICATION && site->file && site->file[0] == '/';
}

static void find_roots(struct sites *sites, const struct profile *profile,
                       const struct sites *whole)
{
    if (whole) {
        vec_for_each (root, &whole->roots)
            vec_push(&sites->roots, xstrdup(*root));
        return;
    }
    text_list files = {0};
    vec_for_each (site, &sites->all)
        if (is_application_file(site) &&
            (!files.count || files.items[files.count - 1] != site->file))
            vec_push(&files, site->file);
    sites->roots = sites->for_people ? roots_of_profile(profile, &files) : roots_in_common(&files);
    vec_deinit(&files);
}

/* A root that holds none of these files is not named, since it would be another program's. */
static void shorten_application_paths(struct sites *sites)
{
    bool has_several = false;
    vec_for_each (site, &sites->all) {
        const char *root = is_application_file(site) ? roots_find(&sites->roots, site->file) : NULL;
        if (!root)
            continue;
        site->place = site->file + strlen(root);
        has_several |= sites->root && sites->root != root;
        sites->root = root;
    }
    if (has_several)
        sites->root = NULL;
}

const char *sites_short_path(const struct sites *sites, const char *path)
{
    struct origin origin = origin_of(path);
    const char *root = origin.kind == ORIGIN_APPLICATION ? roots_find(&sites->roots, path) : NULL;
    return root ? path + strlen(root) : origin.short_path;
}

static bool is_bare(const struct site *site)
{
    return site->kind == FRAME_RUBY && !site->file;
}

/*
 * Collapsed stacks have names alone. Merged with a richer file, each joins the method of its name,
 * unless several blocks have that name.
 */
static void complete_bare_sites(struct sites *sites, const struct profile *profile)
{
    CLEANUP(map_deinit) struct map by_name = {0};
    AUTO_FREE bool *is_ambiguous = xcalloc(profile->strings.texts.count, sizeof(bool));
    for (size_t id = 1; id < profile->frames.count; id++) {
        struct site *site = &sites->all.items[id];
        uint32_t name = profile->frames.items[id].name;
        const struct site *known = map_get(&by_name, name);
        if (is_bare(site))
            continue;
        is_ambiguous[name] |=
            known && site_goes_by_line(site) && known->first_line != site->first_line;
        map_put(&by_name, name, site);
    }
    for (size_t id = 1; id < profile->frames.count; id++) {
        struct site *site = &sites->all.items[id];
        uint32_t name = profile->frames.items[id].name;
        const struct site *known = map_get(&by_name, name);
        if (!known || !is_bare(site) || is_ambiguous[name])
            continue;
        *site = *known;
        site->line = 0;
        site->flags = 0;
        site->address = 0;
    }
}

uint32_t sites_add_marker(struct sites *sites, const char *name, enum category category)
{
    name = keep_text(sites, name, strlen(name));
    vec_push(&sites->all,
             (struct site){
                 .name = name, .exact_name = name, .kind = FRAME_MARKER, .category = category});
    return (uint32_t)sites->all.count - 1;
}

void sites_init(struct sites *sites, const struct profile *profile, bool for_people,
                const struct sites *whole)
{
    *sites = (struct sites){.for_people = for_people};
    strings_init(&sites->strings);
    vec_for_each (frame, &profile->frames)
        vec_push(&sites->all, site_of(sites, profile, frame));
    find_roots(sites, profile, whole);
    shorten_application_paths(sites);
    if (profile->files > 1 && profile->untimed)
        complete_bare_sites(sites, profile);

    sites->no_ruby = sites_add_marker(sites, MARKER_NO_RUBY, CATEGORY_OTHER);
    sites->states = (uint32_t)sites->all.count;
    for (enum thread_state state = 0; state < STATE_COUNT; state++) {
        enum category category = state < STATE_GVL_WAIT ? CATEGORY_OTHER : CATEGORY_WAIT;
        sites_add_marker(sites, state_marker(state), state_is_gc(state) ? CATEGORY_GC : category);
    }
}

void sites_deinit(struct sites *sites)
{
    vec_deinit(&sites->all);
    strings_deinit(&sites->strings);
    root_list_deinit(&sites->roots);
    free(sites->loaded);
}

static const char *scope_name(const struct site *site)
{
    return name_without_block(site->name);
}

/* Such as <main>, <top (required)> and <class:Cart>, but not the operators. */
static bool is_file_or_class_body(const char *name)
{
    return (name[0] == '<' && isalpha((unsigned char)name[1])) ||
           strcmp(name, "singleton class") == 0;
}

const char *site_definition_name(const struct site *site)
{
    return is_file_or_class_body(scope_name(site)) ? site->name : scope_name(site);
}

bool site_goes_by_line(const struct site *site)
{
    return site->kind == FRAME_RUBY &&
           (scope_name(site) != site->name ||
            (!strpbrk(site->name, "#.") && !is_file_or_class_body(site->name)));
}

const char *category_name(enum category category)
{
    static const char *const names[CATEGORY_COUNT] = {
        "application", "gem", "core", "native", "kernel", "GC", "waiting", "other",
    };
    return names[category];
}

static uint64_t hash_text(uint64_t seed, const char *text)
{
    return text ? hash_bytes(seed + 1, text, strlen(text)) : seed;
}

/* A C method's file, where it has one, is its caller's. */
static uint64_t name_and_file_key(const struct site *site)
{
    return hash_text(hash_text(site->kind, site->name),
                     site->kind == FRAME_RUBY ? site->file : site->library);
}

uint64_t site_method_key(const struct site *site)
{
    return hash_mix(name_and_file_key(site),
                    site_goes_by_line(site) ? (uint32_t)site->first_line : 0);
}

static uint64_t scope_key(const struct site *site)
{
    return hash_text(hash_text(0, scope_name(site)), site->file);
}

static uint64_t definition_key(const struct site *site)
{
    return site_definition_name(site) == scope_name(site) ? scope_key(site) : site_method_key(site);
}

static bool has_place(const struct site *site, enum grouping grouping)
{
    if (grouping < BY_RUBY_METHOD)
        return true;
    if (grouping == BY_RUBY_METHOD)
        return !site_is_native(site);
    return grouping == BY_OWNER ? site->owner != NULL : site->kind == FRAME_RUBY && site->file;
}

static uint64_t bucket_key(const struct site *site, enum grouping grouping)
{
    switch (grouping) {
    case BY_SITE:
        return (uintptr_t)site;
    case BY_NAME:
        return hash_text(0, site->name);
    case BY_SPELLING:
        return site->kind == FRAME_RUBY && site->file
                   ? name_and_file_key(site) + (uint32_t)site->line
                   : hash_text(0, site->name);
    case BY_LINE:
        return name_and_file_key(site) + (uint32_t)site->line;
    case BY_SCOPE:
        return scope_key(site);
    case BY_DEFINITION:
        return definition_key(site);
    case BY_DEFINITION_LINE:
        return definition_key(site) + (uint32_t)site->line;
    case BY_FILE:
        return hash_text(0, site->file);
    case BY_OWNER:
        return hash_text(0, site->owner);
    default:
        return site_method_key(site);
    }
}

void buckets_init(struct buckets *buckets, const struct sites *sites, enum grouping grouping)
{
    CLEANUP(map_deinit) struct map index = {0};
    *buckets = (struct buckets){.grouping = grouping,
                                .of_site = xcalloc(sites->all.count, sizeof(uint32_t))};
    vec_push(&buckets->sites, sites->no_ruby);
    for (uint32_t id = 1; id < sites->all.count; id++) {
        const struct site *site = &sites->all.items[id];
        if (!has_place(site, grouping))
            continue;
        uint64_t key = bucket_key(site, grouping);
        if (!map_get_number(&index, key)) {
            map_put_number(&index, key, buckets->sites.count);
            vec_push(&buckets->sites, id);
        }
        buckets->of_site[id] = (uint32_t)map_get_number(&index, key);
    }
}

void buckets_deinit(struct buckets *buckets)
{
    free(buckets->of_site);
    vec_deinit(&buckets->sites);
}
