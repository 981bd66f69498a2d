#include "import/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/text.h"
#include "hash.h"
#include "import/foreign.h"
#include "import/formats.h"
#include "profile/merge.h"
#include "store/reader.h"

#define SNIFF_SIZE 4096

static bool read_own(struct profile_file *file, struct input *input, struct error *err)
{
    enum store_ending ending;
    if (!store_read(input, &file->profile, &ending, err))
        return false;
    file->kind = file->profile.parts.count ? FILE_EXPORT : FILE_RECORDING;
    if (ending == STORE_WHOLE)
        return true;
    ++*profile_reason(&file->profile, "file_damaged");
    file->damage =
        xasprintf("%s is %s at byte %" PRIu64 "; only what comes before is shown", file->name,
                  ending == STORE_DAMAGED ? "damaged (wrong checksum)" : "cut off", input->offset);
    return true;
}

static bool read_by_content(struct profile_file *file, struct input *input, struct error *err)
{
    size_t size = input_fill(input, SNIFF_SIZE);
    if (size == 0)
        return fail(err, "it is empty");
    if (store_recognises(input_data(input), size))
        return read_own(file, input, err);
    return formats_read(input, &file->profile, err);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash + 1, text, strlen(text)) : hash;
}

#define hash_items(hash, vec) hash_bytes(hash, (vec)->items, (vec)->count * sizeof(*(vec)->items))

/* Ids are given out in the file's order, so they are the same in every copy. Exports store this. */
static uint64_t digest_of(const struct profile *profile)
{
    uint64_t hash = hash_mix(profile->mode, profile->start_unix_ns);
    vec_for_each (fact, &profile->facts)
        hash = hash_text(hash, fact->value);
    vec_for_each (process, &profile->processes)
        hash = hash_text(hash_mix(hash, process->pid), process->title);
    vec_for_each (text, &profile->strings.texts)
        hash = hash_text(hash, *text);
    hash = hash_items(hash, &profile->frames);
    hash = hash_items(hash, &profile->stacks.nodes);
    hash = hash_items(hash, &profile->contexts);
    return profile->samples.count ? hash_items(hash, &profile->samples) : hash;
}

/*
 * A start that is given to less than a millisecond names a recording, and every export but
 * collapsed stacks keeps it. Any other file is known by its content.
 */
static void identify(struct profile_file *file)
{
    struct profile *profile = &file->profile;
    bool start_is_unique = profile->start_unix_ns % NS_PER_MS;
    vec_for_each (sample, &profile->samples)
        file->count += sample->count;
    file->digest = file->kind == FILE_RECORDING && start_is_unique ? profile->start_unix_ns
                                                                   : digest_of(profile);
    if (file->kind != FILE_EXPORT)
        vec_push(&profile->parts,
                 (struct part){.identity = start_is_unique ? profile->start_unix_ns : file->digest,
                               .start_unix_ns = profile->start_unix_ns,
                               .duration_ns = profile->duration_ns,
                               .count = file->count,
                               .untimed = profile->untimed,
                               .unweighted = profile->unweighted});
}

static void measure_span(struct profile *profile)
{
    profile->span_ns = profile->duration_ns;
    vec_for_each (part, &profile->parts) {
        uint64_t end = part->start_unix_ns + part->duration_ns;
        if (end > profile->start_unix_ns + profile->span_ns)
            profile->span_ns = end - profile->start_unix_ns;
    }
}

static void file_init(struct profile_file *file, const char *name)
{
    *file = (struct profile_file){.name = name, .kind = FILE_FOREIGN};
    profile_init(&file->profile);
}

bool profile_file_read_fd(struct profile_file *file, int fd, const char *name, struct error *err)
{
    file_init(file, name);
    lseek(fd, 0, SEEK_SET);
    CLEANUP(input_deinit) struct input input;
    input_init(&input, fd);
    bool ok = read_by_content(file, &input, err);
    if (input.failed)
        *err = input.error;
    if (!ok || input.failed)
        return fail_within(err, "cannot read %s", name);
    file->profile.files = 1;
    identify(file);
    measure_span(&file->profile);
    return true;
}

bool profile_file_read(struct profile_file *file, const char *path, struct error *err)
{
    AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                               : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd >= 0)
        return profile_file_read_fd(file, fd, path, err);
    fail_errno(err, "cannot read %s", path);
    file_init(file, path);
    return false;
}

void profile_file_deinit(struct profile_file *file)
{
    profile_deinit(&file->profile);
    free(file->damage);
}

/* Times without a date, such as stackprof's, cannot be put on one clock with another file's. */
static void forget_undated_times(struct profile *profile)
{
    if (profile->start_unix_ns || profile->untimed || !profile_fact(profile, FACT_IMPORTED))
        return;
    foreign_forget_times(profile);
    vec_for_each (part, &profile->parts)
        part->untimed = true;
}

bool profile_file_merge(struct profile *profile, struct profile_file *file, struct error *err)
{
    if (profile->files) {
        forget_undated_times(profile);
        forget_undated_times(&file->profile);
        if (profile->unweighted != file->profile.unweighted)
            profile_note(profile,
                         "Some files have counts but no times: each count was taken as %d ms",
                         NOMINAL_WEIGHT_NS / 1000000);
        return profile_merge(profile, &file->profile, err) ||
               fail_within(err, "cannot merge %s", file->name);
    }
    /* The first file, which is often the only one, needs no copying. */
    struct profile fresh = *profile;
    *profile = file->profile;
    file->profile = fresh;
    vec_for_each (note, &fresh.notes)
        profile_note(profile, "%s", *note);
    vec_for_each (reason, &fresh.counters.reasons)
        *profile_reason(profile, reason->name) += reason->count;
    return true;
}

void import_warn(struct profile *profile, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    message("%s", text);
    profile_note(profile, "%s", text);
}
