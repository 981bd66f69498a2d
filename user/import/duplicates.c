#include "import/duplicates.h"

#include <string.h>

#include "base/text.h"
#include "hash.h"
#include "profile/foreign_facts.h"

#define SPEEDSCOPE_SUFFIX ".speedscope.json"

void duplicates_deinit(struct duplicates *duplicates)
{
    map_deinit(&duplicates->digests);
    map_deinit(&duplicates->whole);
    map_deinit(&duplicates->partial);
    map_deinit(&duplicates->outlines);
    map_deinit(&duplicates->imported);
}

/* What pprof keeps of a file whose start alone does not name it. */
static uint64_t outline_of(const struct profile_file *file)
{
    return hash_mix(hash_pair(file->profile.start_unix_ns, file->profile.duration_ns), file->count);
}

/* The path without its suffix, which may be all that collapsed stacks keep of their source. */
static uint64_t stem_of(const char *path)
{
    size_t length = strlen(path) - (text_ends_with(path, ".gz") ? strlen(".gz") : 0);
    const char *dot = memrchr(path, '.', length);
    if (text_ends_with(path, SPEEDSCOPE_SUFFIX))
        dot = path + length - strlen(SPEEDSCOPE_SUFFIX);
    return hash_bytes(0, path, dot && !strchr(dot, '/') ? (size_t)(dot - path) : length);
}

static bool is_imported(const struct profile_file *file)
{
    return file->kind == FILE_FOREIGN && profile_fact(&file->profile, FACT_IMPORTED);
}

/* Of the formats without a date, rbpf writes collapsed stacks and speedscope's. */
static bool may_be_export(const struct profile_file *file)
{
    const char *format = profile_fact(&file->profile, FACT_IMPORTED);
    return file->kind == FILE_FOREIGN && (!format || text_equal(format, "speedscope"));
}

static enum overlap find_parts(const struct duplicates *duplicates, const struct profile *profile,
                               const char **other)
{
    size_t held = 0;
    const char *partly = NULL;
    vec_for_each (part, &profile->parts) {
        const char *holder = map_get(&duplicates->whole, part->identity);
        held += holder || !part->count;
        *other = *other ?: holder;
        partly = partly ?: map_get(&duplicates->partial, part->identity);
    }
    if (*other)
        return held == profile->parts.count ? OVERLAP_ALL : OVERLAP_SOME;
    *other = partly;
    return partly ? OVERLAP_POSSIBLE : OVERLAP_NONE;
}

static enum overlap find_undated(const struct duplicates *duplicates,
                                 const struct profile_file *file, const char **other)
{
    *other = map_get(&duplicates->outlines, stem_of(file->name));
    if (*other)
        return OVERLAP_ALL;
    *other = duplicates->dated;
    if (!*other)
        return OVERLAP_NONE;
    return file->count == duplicates->dated_count ? OVERLAP_ALL : OVERLAP_UNKNOWN;
}

enum overlap duplicates_find(const struct duplicates *duplicates, const struct profile_file *file,
                             const char **other)
{
    if (!file->count)
        return OVERLAP_NONE;
    *other = map_get(&duplicates->digests, file->digest);
    if (!*other && file->kind == FILE_FOREIGN)
        *other = map_get(&duplicates->outlines, outline_of(file));
    /* Another profiler's formats do not agree on the start of one recording, or lack it. */
    if (!*other && file->kind == FILE_FOREIGN)
        *other = map_get(&duplicates->imported, stem_of(file->name));
    if (*other)
        return OVERLAP_ALL;
    enum overlap overlap = find_parts(duplicates, &file->profile, other);
    if (overlap || file->profile.start_unix_ns || !may_be_export(file))
        return overlap;
    return find_undated(duplicates, file, other);
}

/* Another format does not say whether it was filtered. */
static bool is_unfiltered(const struct profile_file *file)
{
    uint64_t count = 0;
    vec_for_each (part, &file->profile.parts)
        count += part->count;
    return file->kind != FILE_FOREIGN && count == file->count;
}

void duplicates_add(struct duplicates *duplicates, const struct profile_file *file)
{
    if (!file->count)
        return;
    void *name = (void *)file->name;
    map_put(&duplicates->digests, file->digest, name);
    struct map *parts = is_unfiltered(file) ? &duplicates->whole : &duplicates->partial;
    vec_for_each (part, &file->profile.parts)
        map_put(parts, part->identity, name);
    if (is_imported(file))
        map_put(&duplicates->imported, stem_of(file->name), name);
    if (!file->profile.start_unix_ns)
        return;
    duplicates->dated = file->name;
    duplicates->dated_count += file->count;
    if (file->kind != FILE_FOREIGN || is_imported(file))
        map_put(&duplicates->outlines, outline_of(file), name);
    if (file->kind != FILE_FOREIGN)
        map_put(&duplicates->outlines, stem_of(file->name), name);
}
