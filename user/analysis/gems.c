#include "analysis/gems.h"

#include <string.h>

#include "analysis/names.h"
#include "base/text.h"

#define AMBIGUOUS UINT64_MAX

/* The files that the profile names, by what `require` would be given for them. */
struct features {
    struct sites *sites;
    struct map files;   /* "rack/utils" to the string of its owner, or AMBIGUOUS */
    struct map folders; /* likewise for "rack" */
    struct map markers; /* an owner's string to its site */
};

static void features_deinit(struct features *features)
{
    map_deinit(&features->files);
    map_deinit(&features->folders);
    map_deinit(&features->markers);
}

static uint32_t owner_id(struct sites *sites, const char *path)
{
    const char *owner = sites_owner_of(sites, path);
    return strings_intern(&sites->strings, owner, strlen(owner));
}

static uint64_t feature_key(const char *feature)
{
    bool has_suffix = text_ends_with(feature, ".rb") || text_ends_with(feature, ".so");
    return hash_bytes(0, feature, strlen(feature) - (has_suffix ? strlen(".rb") : 0));
}

static void enter(struct map *owners, uint64_t key, uint32_t owner)
{
    uint64_t known = map_get_number(owners, key);
    map_put_number(owners, key, known && known != owner ? AMBIGUOUS : owner);
}

/* As active_support is to activesupport. Many gems put files under a folder such as net/. */
static bool is_named_for(const char *folder, size_t length, const char *gem)
{
    for (const char *end = folder + length; folder < end; folder++) {
        gem += strspn(gem, "_-");
        if (!strchr("_-", *folder) && *gem++ != *folder)
            return false;
    }
    return !*gem;
}

static void add_file(struct features *features, const char *path)
{
    const char *feature = sites_short_path(features->sites, path);
    const char *before = text_starts_with(feature, "ruby/") ? strchr(feature + strlen("ruby/"), '/')
                                                            : strstr(feature, "/lib/");
    if (!before || feature[0] == '/')
        return;
    feature = before + (text_starts_with(before, "/lib/") ? strlen("/lib/") : 1);
    uint32_t owner = owner_id(features->sites, path);
    enter(&features->files, feature_key(feature), owner);
    for (const char *end = feature; (end = strchr(end, '/')); end++) {
        size_t length = (size_t)(end - feature);
        if (memchr(feature, '/', length) ||
            is_named_for(feature, length, features->sites->strings.texts.items[owner]))
            enter(&features->folders, hash_bytes(0, feature, length), owner);
    }
}

static uint64_t look_up(const struct features *features, uint64_t key)
{
    return map_get_number(&features->files, key) ?: map_get_number(&features->folders, key);
}

/* The string of its owner, or 0 if that is not known. */
static uint32_t resolve(const struct features *features, const char *asked)
{
    if (asked[0] == '/')
        return owner_id(features->sites, asked);
    uint64_t owner = look_up(features, feature_key(asked));
    for (size_t length = strlen(asked); !owner && length--;)
        if (asked[length] == '/')
            owner = look_up(features, hash_bytes(0, asked, length));
    return owner == AMBIGUOUS ? 0 : (uint32_t)owner;
}

static bool is_rubys_own(const char *owner)
{
    return text_equal(owner, OWNER_STDLIB) || text_equal(owner, OWNER_CORE);
}

static uint32_t marker_for(struct features *features, const char *asked)
{
    struct sites *sites = features->sites;
    uint32_t id = resolve(features, asked);
    const char *owner = sites->strings.texts.items[id];
    if (!id || is_rubys_own(owner))
        return 0;
    if (!map_get_number(&features->markers, id)) {
        uint32_t marker = sites_add_marker(sites, owner, CATEGORY_OTHER);
        sites->all.items[marker].owner = owner;
        map_put_number(&features->markers, id, marker);
    }
    return (uint32_t)map_get_number(&features->markers, id);
}

static const char *required(const struct profile *profile, const struct context *context)
{
    return profile_label_value(profile, context->work, work_key_name(WORK_REQUIRE));
}

static void add_files(struct features *features, const struct profile *profile)
{
    vec_for_each (context, &profile->contexts) {
        const char *path = required(profile, context);
        if (path && path[0] == '/')
            add_file(features, path);
    }
    AUTO_FREE bool *is_added = xcalloc(profile->strings.texts.count, sizeof(bool));
    vec_for_each (frame, &profile->frames) {
        if (frame->kind != FRAME_RUBY || !frame->file || is_added[frame->file])
            continue;
        is_added[frame->file] = true;
        add_file(features, profile_text(profile, frame->file));
    }
}

void gems_find_loaded(struct sites *sites, const struct profile *profile,
                      const struct profile *whole)
{
    CLEANUP(features_deinit) struct features features = {.sites = sites};
    vec_for_each (context, &profile->contexts) {
        const char *asked = required(profile, context);
        if (!asked)
            continue;
        if (!sites->loaded) {
            sites->loaded = xcalloc(profile->contexts.count, sizeof(*sites->loaded));
            add_files(&features, whole);
        }
        sites->loaded[context - profile->contexts.items] = marker_for(&features, asked);
    }
}

static bool is_of_loader(const struct site *site)
{
    static const char *const loaders[] = {"rubygems", "bundler", "zeitwerk", "bootsnap"};
    for (size_t i = 0; site->owner && i < ARRAY_SIZE(loaders); i++)
        if (strcmp(site->owner, loaders[i]) == 0)
            return true;
    return false;
}

static bool is_require(const struct site *site)
{
    static const char *const names[] = {"Kernel[.#]*require*",
                                        "Kernel[.#]load",
                                        "Kernel.replace_require",
                                        "Bundler*[.#]require",
                                        "ActiveSupport::Dependencies::Loadable#*",
                                        NULL};
    const char *method = name_without_block(site->name);
    return strchr("KBA", method[0]) && site->category != CATEGORY_APPLICATION &&
           name_is_among(method, names);
}

/* Bootsnap's cached files are each named <main>. */
static bool is_top_of_file(const struct site *site)
{
    return site->name[0] == '<' &&
           (strcmp(site->name, "<top (required)>") == 0 || strcmp(site->name, "<main>") == 0);
}

static enum gem_role role_of(const struct site *site)
{
    if (is_require(site))
        return text_ends_with(site->name, "require_relative") ? GEM_ROLE_REQUIRE_RELATIVE
                                                              : GEM_ROLE_REQUIRE;
    if (!site->owner)
        return GEM_ROLE_NONE;
    if (is_rubys_own(site->owner))
        return is_top_of_file(site) ? GEM_ROLE_STDLIB_FILE : GEM_ROLE_NONE;
    return is_of_loader(site) && !is_top_of_file(site) ? GEM_ROLE_LOADER : GEM_ROLE_RESPONSIBLE;
}

enum gem_role *gems_roles(const struct sites *sites)
{
    enum gem_role *roles = xcalloc(sites->all.count, sizeof(*roles));
    for (size_t id = 0; id < sites->all.count; id++)
        roles[id] = role_of(&sites->all.items[id]);
    return roles;
}

void gems_keep_responsible(const struct sites *sites, const enum gem_role *roles, uint32_t loaded,
                           id_list *stack)
{
    uint32_t *require = NULL; /* the one that has not yet got to run its file */
    uint32_t *innermost = NULL, last_owned = 0;
    bool has_any = false, is_relative = false;
    vec_for_each (id, stack) {
        enum gem_role role = roles[*id];
        if (!has_any && sites->all.items[*id].owner) {
            innermost = id;
            last_owned = *id;
        }
        if (role == GEM_ROLE_REQUIRE || role == GEM_ROLE_REQUIRE_RELATIVE) {
            require = id;
            is_relative = role == GEM_ROLE_REQUIRE_RELATIVE;
        } else if (role == GEM_ROLE_RESPONSIBLE || role == GEM_ROLE_STDLIB_FILE) {
            require = NULL;
        }
        bool stays = role == GEM_ROLE_RESPONSIBLE || (role == GEM_ROLE_LOADER && !require);
        has_any |= stays;
        *id = stays ? *id : 0;
    }
    /* A relative path is no feature, and lies in its caller's gem. */
    if (require && loaded && !is_relative)
        *require = loaded;
    else if (!has_any && innermost)
        *innermost = last_owned;
}
