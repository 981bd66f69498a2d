#include "gate/versions.h"

#include <string.h>

#include "base/compare.h"
#include "base/text.h"

static uint64_t key_of(const char *gem)
{
    return hash_bytes(0, gem, strlen(gem));
}

/* Maps each gem's name to a site in it, whose short path begins with the gem's folder. */
static struct map find_gems(const struct sites *sites)
{
    struct map gems = {0};
    vec_for_each (site, &sites->all)
        if (site->category == CATEGORY_GEM && site->place[0] != '(')
            map_put(&gems, key_of(site->owner), site);
    return gems;
}

static char *version_of(const struct site *site)
{
    size_t name = strlen(site->owner);
    bool has_name = strncmp(site->place, site->owner, name) == 0 && site->place[name] == '-';
    const char *version = site->place + (has_name ? name + 1 : 0);
    return xstrndup(version, strcspn(version, "/"));
}

/* NULL unless all its processes have the same. */
static const char *ruby_of(const struct profile *profile)
{
    const char *version = NULL;
    vec_for_each (process, &profile->processes) {
        if (version && process->ruby && !text_equal(version, process->ruby))
            return NULL;
        version = process->ruby ?: version;
    }
    return version;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct version_change *)a)->name,
                  ((const struct version_change *)b)->name);
}

version_changes version_changes_of(const struct view *base, const struct view *head)
{
    version_changes changes = {0};
    CLEANUP(map_deinit) struct map before = find_gems(&base->sites);
    CLEANUP(map_deinit) struct map after = find_gems(&head->sites);
    map_for_each (slot, &after) {
        const struct site *old = map_get(&before, slot->key), *new = slot->pointer;
        AUTO_FREE char *from = old ? version_of(old) : NULL;
        AUTO_FREE char *to = version_of(new);
        if (from && !text_equal(from, to))
            vec_push(&changes, (struct version_change){new->owner, {STEAL(from), STEAL(to)}});
    }
    const char *from = ruby_of(base->profile), *to = ruby_of(head->profile);
    if (from && to && !text_equal(from, to))
        vec_push(&changes, (struct version_change){"ruby", {xstrdup(from), xstrdup(to)}});
    vec_sort(&changes, by_name);
    return changes;
}

void version_changes_deinit(version_changes *changes)
{
    vec_for_each (change, changes) {
        free(change->version[BASE]);
        free(change->version[HEAD]);
    }
    vec_deinit(changes);
}

bool version_has_changed(const version_changes *changes, const char *gem)
{
    vec_for_each (change, changes)
        if (text_equal(change->name, gem))
            return true;
    return false;
}
