#include "import/paths.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "import/duplicates.h"
#include "import/features.h"
#include "import/folder.h"
#include "import/foreign.h"
#include "store/peek.h"

/* Files are loaded in this order, so that of two with the same samples the source is counted. */
enum rank {
    RANK_NAMED,
    RANK_RECORDING,
    RANK_EXPORT, /* also a gzipped file, or the shorter copy of a recording */
    RANK_PEER,
    RANK_PPROF,
    RANK_BARE, /* collapsed stacks, speedscope and cpuprofile, which keep the least */
    RANK_COUNT,
};

struct candidate {
    char *path;
    enum rank rank;
    bool is_regular;
    bool has_status;
    struct store_status status;
};

struct loader {
    struct profile *profile;
    struct file_choice choice;
    VEC(struct candidate) candidates;
    struct duplicates duplicates;
    enum profile_mode default_mode; /* of folders, unless a named file has one */
    size_t outside_window;          /* files, as is the next */
    size_t left_out[MODE_COUNT];
    const char *example[MODE_COUNT]; /* one of those */
};

static void loader_deinit(struct loader *loader)
{
    vec_for_each (candidate, &loader->candidates)
        free(candidate->path);
    vec_deinit(&loader->candidates);
    duplicates_deinit(&loader->duplicates);
}

static bool add_from_folder(void *context, const char *path, struct error *err)
{
    (void)err;
    struct loader *loader = context;
    struct stat file;
    /* Opening a pipe could wait for ever. A file that is gone will fail when it is read. */
    if (stat(path, &file) == 0 && !S_ISREG(file.st_mode)) {
        import_warn(loader->profile, "%s was left out: it is not a regular file", path);
        return true;
    }
    struct candidate candidate = {.path = xstrdup(path), .rank = RANK_EXPORT, .is_regular = true};
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    candidate.has_status = fd >= 0 && store_peek(fd, &candidate.status);
    if (candidate.has_status && !candidate.status.is_export)
        candidate.rank = RANK_RECORDING;
    else if (text_ends_with(path, ".pb.gz"))
        candidate.rank = RANK_PPROF;
    else if (text_ends_with(path, ".collapsed") || text_ends_with(path, ".cpuprofile") ||
             strstr(basename(path), ".speedscope."))
        candidate.rank = RANK_BARE;
    else if (folder_has_peer_suffix(path))
        candidate.rank = RANK_PEER;
    vec_push(&loader->candidates, candidate);
    return true;
}

static bool note_passed_over(void *profile, const char *path, struct error *err)
{
    (void)err;
    import_warn(profile, "%s was left out for its suffix. Name it to have it read", path);
    return true;
}

static bool add_path(struct loader *loader, const char *path, struct error *err)
{
    struct stat file;
    bool exists = !text_equal(path, "-") && stat(path, &file) == 0;
    if (exists && S_ISDIR(file.st_mode))
        return folder_each_passed_over(path, note_passed_over, loader->profile, err) &&
               folder_each_profile(path, add_from_folder, loader, err);
    vec_push(&loader->candidates,
             (struct candidate){.path = xstrdup(path),
                                .rank = RANK_NAMED,
                                .is_regular = exists && S_ISREG(file.st_mode)});
    return true;
}

/* Of two files with one start, one may be an unmarked export, or a copy made during recording. */
static bool is_better_source(const struct store_status *one, const struct store_status *other)
{
    if (one->was_appended != other->was_appended)
        return one->was_appended;
    return one->samples > other->samples;
}

static void prefer_sources(struct loader *loader)
{
    CLEANUP(map_deinit) struct map best = {0};
    vec_for_each (candidate, &loader->candidates) {
        if (candidate->rank != RANK_RECORDING)
            continue;
        struct candidate *other = map_get(&best, candidate->status.start_unix_ns);
        if (other && !is_better_source(&candidate->status, &other->status)) {
            candidate->rank = RANK_EXPORT;
            continue;
        }
        if (other)
            other->rank = RANK_EXPORT;
        map_put(&best, candidate->status.start_unix_ns, candidate);
    }
}

static bool status_is_within(const struct store_status *status, struct time_window window)
{
    return window_overlaps(window, status->start_unix_ns,
                           status->start_unix_ns + status->duration_ns);
}

static enum profile_mode choose_default_mode(const struct loader *loader)
{
    vec_for_each (candidate, &loader->candidates)
        if (candidate->has_status && candidate->status.mode == MODE_CPU &&
            candidate->status.samples &&
            status_is_within(&candidate->status, loader->choice.window))
            return MODE_CPU;
    return MODE_UNKNOWN;
}

static bool is_left_out_for_mode(struct loader *loader, const struct candidate *candidate,
                                 enum profile_mode mode)
{
    enum profile_mode wanted = loader->choice.mode;
    if (!wanted && candidate->rank != RANK_NAMED)
        wanted = loader->profile->mode ?: loader->default_mode;
    if (!mode || !wanted || mode == wanted)
        return false;
    if (!loader->left_out[mode]++)
        loader->example[mode] = candidate->path;
    return true;
}

/* Whether its status alone rules it out, which saves reading it. */
static bool is_ruled_out(struct loader *loader, const struct candidate *candidate)
{
    const struct store_status *status = &candidate->status;
    if (!candidate->has_status || !status->start_unix_ns)
        return false;
    if (status_is_within(status, loader->choice.window))
        return is_left_out_for_mode(loader, candidate, status->mode);
    /* The duration of an export leaves out the gaps between its parts. */
    bool is_outside = (status->was_appended && status->is_whole) ||
                      status->start_unix_ns >= loader->choice.window.since_ns;
    loader->outside_window += is_outside;
    return is_outside;
}

static bool is_left_out_as_duplicate(struct loader *loader, const struct candidate *candidate,
                                     const struct profile_file *file)
{
    struct profile *profile = loader->profile;
    const char *name = file->name, *other;
    enum overlap overlap = duplicates_find(&loader->duplicates, file, &other);
    bool is_named = candidate->rank == RANK_NAMED;
    if (overlap == OVERLAP_UNKNOWN && !is_named)
        import_warn(profile,
                    "%s does not say when it was recorded. If it is an export of the "
                    "files beside it, their samples are counted twice",
                    name);
    else if (overlap == OVERLAP_POSSIBLE)
        import_warn(profile,
                    "%s is from the same recording as %s, so some samples may be counted twice",
                    name, other);
    else if (overlap >= OVERLAP_SOME && is_named)
        import_warn(profile,
                    "%s seems to repeat samples of %s. Both were named, so those are counted twice",
                    name, other);
    else if (overlap >= OVERLAP_SOME)
        import_warn(profile,
                    "%s was left out: it seems to repeat samples of %s%s. Name it to have it read",
                    name, other, overlap == OVERLAP_SOME ? ", though it has others too" : "");
    return overlap >= OVERLAP_SOME && !is_named;
}

static bool read_candidate(const struct loader *loader, const struct candidate *candidate,
                           struct profile_file *file, struct error *err)
{
    if (!profile_file_read(file, candidate->path, err))
        return false;
    return file->profile.start_unix_ns || !window_is_bounded(loader->choice.window) ||
           !candidate->is_regular ||
           fail(err, "%s does not say when it was recorded, which --since and --until need",
                candidate->path);
}

static bool merge(struct loader *loader, struct profile_file *file, struct error *err)
{
    struct profile *profile = loader->profile;
    bool modes_differ = profile->mode && file->profile.mode && profile->mode != file->profile.mode;
    duplicates_add(&loader->duplicates, file);
    if (window_is_bounded(loader->choice.window) && !file->profile.start_unix_ns)
        foreign_forget_times(&file->profile);
    uint64_t uncertain = window_is_bounded(loader->choice.window)
                             ? window_drop_untimed(loader->choice.window, &file->profile)
                             : 0;
    if (uncertain)
        import_warn(profile,
                    "--since and --until cannot be applied to %s of the samples in %s, which have "
                    "no times of their own. They are all counted",
                    format_count(uncertain).text, file->name);
    if (profile_file_merge(profile, file, err))
        return true;
    return modes_differ && fail_advise(err, "Report on them separately, or choose with --mode");
}

static bool load(struct loader *loader, const struct candidate *candidate, struct error *err)
{
    if (is_ruled_out(loader, candidate))
        return true;
    CLEANUP(profile_file_deinit) struct profile_file file;
    if (!read_candidate(loader, candidate, &file, err)) {
        if (candidate->rank == RANK_NAMED)
            return false;
        import_warn(loader->profile, "%s. It was left out", err->message);
        return true;
    }
    if (file.damage)
        import_warn(loader->profile, "%s", file.damage);
    if (window_is_bounded(loader->choice.window) && file.profile.start_unix_ns &&
        !window_overlaps_file(loader->choice.window, &file)) {
        loader->outside_window++;
        return true;
    }
    return is_left_out_for_mode(loader, candidate, file.profile.mode) ||
           is_left_out_as_duplicate(loader, candidate, &file) || merge(loader, &file, err);
}

static bool finish(const struct loader *loader, struct error *err)
{
    bool other_mode = false;
    for (enum profile_mode mode = 0; mode < MODE_COUNT; mode++) {
        size_t count = loader->left_out[mode];
        if (!count)
            continue;
        AUTO_FREE char *files = count == 1 ? xasprintf("%s was", loader->example[mode])
                                           : xasprintf("%s files were", format_count(count).text);
        import_warn(loader->profile, "%s left out for holding %s. To see that, give --mode %s",
                    files, mode_subject(mode), mode_name(mode));
        other_mode = true;
    }
    if (loader->profile->files)
        return true;
    if (other_mode && loader->choice.mode)
        return fail(err, "there is no profile of %s", mode_subject(loader->choice.mode));
    return fail(err, loader->outside_window ? "nothing was recorded in that period. Check --since "
                                              "and --until, which are local times"
                                            : "there is no profile that can be read");
}

bool import_paths(struct profile *profile, char *const *paths, struct file_choice choice,
                  struct error *err)
{
    CLEANUP(loader_deinit) struct loader loader = {.profile = profile, .choice = choice};
    for (; *paths; paths++)
        if (!add_path(&loader, *paths, err))
            return false;
    prefer_sources(&loader);
    loader.default_mode = choose_default_mode(&loader);
    for (enum rank rank = 0; rank < RANK_COUNT; rank++)
        vec_for_each (candidate, &loader.candidates)
            if (candidate->rank == rank && !load(&loader, candidate, err))
                return false;
    join_features_with_paths(profile);
    return finish(&loader, err);
}
