#include "import/features.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "hash.h"
#include "profile/file_frames.h"

/* More files of one name than this are not told apart, so that no profile takes long to load. */
#define MAX_NAMESAKES 1000

/* A file that some frame is in. */
struct known_file {
    uint32_t path;     /* string */
    uint32_t namesake; /* 1 + the index of the previous one with the same stem */
    uint64_t requirer; /* see requirer_of(); 0 if its top level was not seen */
};

struct joiner {
    struct profile *profile;
    uint32_t *file_frames;
    VEC(struct known_file) files;
    struct map by_stem; /* to 1 + the index of the last */
    struct map entered;
    struct map contexts; /* a context and a requirer, to the context that replaces it */
};

static void joiner_deinit(struct joiner *joiner)
{
    free(joiner->file_frames);
    vec_deinit(&joiner->files);
    map_deinit(&joiner->by_stem);
    map_deinit(&joiner->entered);
    map_deinit(&joiner->contexts);
}

static size_t length_without_extension(const char *path)
{
    bool has_one = text_ends_with(path, ".rb") || text_ends_with(path, ".so");
    return strlen(path) - (has_one ? strlen(".rb") : 0);
}

static uint64_t stem_key(const char *path)
{
    const char *name = basename(path);
    return hash_bytes(0, name, length_without_extension(name));
}

/* Tells apart the lines of files' top levels under which a file can be required. Never 0. */
static uint64_t requirer_of(const struct joiner *joiner, uint32_t stack)
{
    const struct frame *frame = leaf_frame(joiner->profile, joiner->file_frames[stack]);
    return hash_pair(frame->file, (uint32_t)frame->line) | 1;
}

static void enter_file(struct joiner *joiner, uint32_t path, uint64_t requirer)
{
    uint64_t key = hash_pair(requirer, path);
    if (!path || map_get_number(&joiner->entered, key))
        return;
    map_put_number(&joiner->entered, key, true);
    uint64_t stem = stem_key(profile_text(joiner->profile, path));
    uint32_t namesake = (uint32_t)map_get_number(&joiner->by_stem, stem);
    vec_push(&joiner->files, (struct known_file){path, namesake, requirer});
    map_put_number(&joiner->by_stem, stem, joiner->files.count);
}

static void find_files(struct joiner *joiner)
{
    const struct profile *profile = joiner->profile;
    joiner->file_frames = find_file_frames(profile);
    vec_for_each (frame, &profile->frames)
        enter_file(joiner, frame->kind == FRAME_NATIVE ? frame->library : frame->file, 0);
    for (uint32_t id = 1; id < profile->stacks.nodes.count; id++)
        if (joiner->file_frames[id] == id)
            enter_file(joiner, leaf_frame(profile, id)->file,
                       requirer_of(joiner, profile->stacks.nodes.items[id].parent));
}

/* Without "./" and "FOLDER/../". */
static char *clean_path(const char *path)
{
    char *clean = xstrdup(path), *end = clean;
    while (*path) {
        size_t length = strcspn(path, "/");
        length += path[length] == '/';
        if (text_starts_with(path, "../") && end > clean + 1) {
            for (end--; end > clean && end[-1] != '/';)
                end--;
        } else if (!text_starts_with(path, "./")) {
            end = mempcpy(end, path, length);
        }
        path += length;
    }
    *end = '\0';
    return clean;
}

/* Where in `path` the feature begins, or NULL if it cannot be that file. */
static const char *find_feature(const char *path, const char *feature)
{
    size_t length = strlen(feature);
    size_t end = length_without_extension(feature) < length || text_ends_with(path, feature)
                     ? strlen(path)
                     : length_without_extension(path);
    if (end < length || memcmp(path + end - length, feature, length) != 0)
        return NULL;
    const char *start = path + end - length;
    return start == path || (feature[0] != '/' && start[-1] == '/') ? start : NULL;
}

/* Whether the folder before `end` is like those of $LOAD_PATH: lib, 3.4.0 or x86_64-linux. */
static bool is_in_load_path(const char *path, const char *end)
{
    if (end == path)
        return path[0] == '/';
    AUTO_FREE char *folder = xstrndup(path, (size_t)(end - path) - 1);
    const char *name = basename(folder);
    return strcmp(name, "lib") == 0 || strstr(name, "-linux") ||
           (isdigit((unsigned char)name[0]) && strchr(name, '.'));
}

/* The one file that fits, if there is just one. */
struct choice {
    uint32_t path;
    bool is_ambiguous;
};

static void offer(struct choice *choice, uint32_t path)
{
    choice->is_ambiguous |= choice->path && choice->path != path;
    choice->path = path;
}

/*
 * A file that fits and was loaded from the same line is the best evidence. Any other must lie in a
 * folder of the load path, or "json" would be taken for active_support/json.rb.
 */
static uint32_t path_of_feature(const struct joiner *joiner, const char *given, uint64_t requirer)
{
    AUTO_FREE char *feature = clean_path(given);
    struct choice same_line = {0}, elsewhere = {0};
    uint64_t next = map_get_number(&joiner->by_stem, stem_key(feature));
    for (size_t seen = 0; next; seen++) {
        const struct known_file *file = &joiner->files.items[next - 1];
        const char *path = profile_text(joiner->profile, file->path);
        if (seen == MAX_NAMESAKES || strcmp(path, given) == 0)
            return 0;
        const char *start = find_feature(path, feature);
        if (start && file->requirer == requirer)
            offer(&same_line, file->path);
        if (start && is_in_load_path(path, start))
            offer(&elsewhere, file->path);
        next = file->namesake;
    }
    struct choice choice = same_line.path ? same_line : elsewhere;
    return choice.is_ambiguous ? 0 : choice.path;
}

static uint32_t with_path(struct profile *profile, uint32_t work, uint32_t path)
{
    if (!work)
        return 0;
    struct label label = profile->labels.items[work];
    if (text_equal(profile_text(profile, label.key), work_key_name(WORK_REQUIRE)))
        return profile_label(profile, label.previous, label.key, path);
    return profile_label(profile, with_path(profile, label.previous, path), label.key, label.value);
}

static const char *required(const struct profile *profile, const struct context *context)
{
    return profile_label_value(profile, context->work, work_key_name(WORK_REQUIRE));
}

static void join_sample(struct joiner *joiner, struct sample *sample)
{
    struct profile *profile = joiner->profile;
    struct context context = profile->contexts.items[sample->context];
    const char *feature = required(profile, &context);
    if (!feature)
        return;
    uint64_t requirer = requirer_of(joiner, sample->stack);
    uint64_t key = hash_pair(requirer, sample->context);
    if (!map_get_number(&joiner->contexts, key)) {
        uint32_t path = path_of_feature(joiner, feature, requirer);
        context.work = path ? with_path(profile, context.work, path) : context.work;
        map_put_number(&joiner->contexts, key, profile_context(profile, &context));
    }
    sample->context = (uint32_t)map_get_number(&joiner->contexts, key);
}

void join_features_with_paths(struct profile *profile)
{
    bool requires_any = false;
    vec_for_each (context, &profile->contexts)
        requires_any = requires_any || required(profile, context);
    if (!requires_any)
        return;
    CLEANUP(joiner_deinit) struct joiner joiner = {.profile = profile};
    find_files(&joiner);
    if (!joiner.files.items)
        return;
    vec_for_each (sample, &profile->samples)
        join_sample(&joiner, sample);
}
