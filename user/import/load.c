#include "import/load.h"

#include <fcntl.h>

#include "store/format.h"
#include "store/source.h"

#define SNIFF_SIZE 4096

bool source_within_limits(const struct source *source, struct error *err)
{
    const struct profile *profile = source->profile;
    const size_t counts[] = {profile->samples.count,  profile->stacks.nodes.count,
                             profile->frames.count,   profile->strings.texts.count,
                             profile->labels.count,   profile->contexts.count,
                             profile->processes.count};
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
        if (counts[i] > LOAD_MAX_ENTRIES)
            return fail(err,
                        "it would pass the limit of %u samples or stack entries. Load fewer "
                        "files at once",
                        LOAD_MAX_ENTRIES);
    return true;
}

static bool read_by_content(struct source *source, struct error *err)
{
    size_t size = input_fill(&source->input, SNIFF_SIZE);
    const uint8_t *bytes = input_data(&source->input);
    bool ok;
    if (size == 0)
        ok = fail(err, "it is empty");
    else if (memcmp(bytes, STORE_MAGIC, size < STORE_MAGIC_SIZE ? size : STORE_MAGIC_SIZE) == 0)
        ok = read_rbpf(source, err);
    else if (looks_like_pprof(bytes, size))
        ok = read_pprof(source, err);
    else
        ok = read_collapsed(source, err);
    if (source->input.failed)
        *err = source->input.error;
    return (ok && !source->input.failed) || fail_within(err, "cannot read %s", source->name);
}

static void source_init(struct source *source, struct profile *profile, int fd, const char *name)
{
    *source = (struct source){.name = name, .profile = profile};
    profile_init(&source->head);
    input_init(&source->input, fd);
}

static void source_deinit(struct source *source)
{
    input_deinit(&source->input);
    profile_deinit(&source->head);
}

static void delay_samples(struct profile *profile, size_t first, size_t end, uint64_t delay)
{
    for (size_t i = first; delay && i < end; i++)
        profile->samples.items[i].start_ns += delay;
}

/* Puts the samples from `first` on, which are the new file's, on one clock with the others. */
static void merge_times(struct profile *profile, const struct profile *head, size_t first)
{
    if (head->start_unix_ns && head->start_unix_ns < profile->start_unix_ns) {
        uint64_t earlier = profile->start_unix_ns - head->start_unix_ns;
        delay_samples(profile, 0, first, earlier);
        profile->span_ns += earlier;
        profile->start_unix_ns = head->start_unix_ns;
    }
    if (!profile->start_unix_ns)
        profile->start_unix_ns = head->start_unix_ns;
    uint64_t delay = head->start_unix_ns ? head->start_unix_ns - profile->start_unix_ns : 0;
    delay_samples(profile, first, profile->samples.count, delay);

    if (delay + head->duration_ns > profile->span_ns)
        profile->span_ns = delay + head->duration_ns;
    /* Recordings a day apart did not last a day, and simultaneous ones do not add up. */
    profile->duration_ns += head->duration_ns;
    if (profile->duration_ns > profile->span_ns)
        profile->duration_ns = profile->span_ns;
}

static void merge_counters(struct profile *profile, const struct counters *counters)
{
    profile->counters.taken += counters->taken;
    profile->counters.samples += counters->samples;
    profile->counters.lost += counters->lost;
    profile->counters.truncated += counters->truncated;
    profile->counters.unresolved += counters->unresolved;
    vec_for_each (reason, &counters->reasons)
        *profile_reason(profile, reason->name) += reason->count;
}

static void merge_facts(struct profile *profile, const struct profile *head)
{
    vec_for_each (fact, &head->facts) {
        const char *known = profile_fact(profile, fact->name);
        bool differs = known && strcmp(known, fact->value) != 0;
        profile_set_fact(profile, fact->name, differs ? "(several)" : fact->value);
    }
    vec_for_each (note, &head->notes)
        profile_note(profile, "%s", *note);
}

static bool merge_head(const struct source *source, size_t first_sample, struct error *err)
{
    struct profile *profile = source->profile;
    const struct profile *head = &source->head;
    if (profile->mode && head->mode && profile->mode != head->mode)
        return fail(err,
                    "cannot merge %s: it holds %s time, and the files before it %s time. "
                    "Report on them separately",
                    source->name, mode_name(head->mode), mode_name(profile->mode));
    if (head->mode)
        profile->mode = head->mode;

    bool first = profile->files++ == 0;
    if (!first && profile->unweighted != head->unweighted)
        profile_note(profile, "Some files have counts but no times: each count was taken as %d ms",
                     NOMINAL_WEIGHT_NS / 1000000);
    profile->unweighted = head->unweighted && (first || profile->unweighted);
    profile->untimed |= head->untimed;
    for (size_t i = first_sample; head->untimed && i < profile->samples.count; i++)
        profile->samples.items[i].timing = head->start_unix_ns ? TIMING_OF_FILE : TIMING_UNKNOWN;
    profile->rate = first || profile->rate == head->rate ? head->rate : 0;
    merge_times(profile, head, first_sample);
    merge_counters(profile, &head->counters);
    merge_facts(profile, head);
    return true;
}

bool store_load_fd(struct profile *profile, int fd, const char *name, struct error *err)
{
    lseek(fd, 0, SEEK_SET);
    CLEANUP(source_deinit) struct source source;
    source_init(&source, profile, fd, name);
    size_t first_sample = profile->samples.count;
    return read_by_content(&source, err) && merge_head(&source, first_sample, err);
}

static int open_profile(const char *path, struct error *err)
{
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        fail_errno(err, "cannot read %s", path);
    return fd;
}

bool store_load(struct profile *profile, const char *path, struct error *err)
{
    AUTO_CLOSE int fd = open_profile(path, err);
    return fd >= 0 && store_load_fd(profile, fd, path, err);
}

bool store_read_times(const char *path, uint64_t *start_ns, uint64_t *end_ns, struct error *err)
{
    AUTO_CLOSE int fd = open_profile(path, err);
    if (fd < 0)
        return false;
    CLEANUP(profile_deinit) struct profile discarded;
    profile_init(&discarded);
    CLEANUP(source_deinit) struct source source;
    source_init(&source, &discarded, fd, path);
    source.head_only = true;
    if (!read_by_content(&source, err))
        return false;
    *start_ns = source.head.start_unix_ns;
    *end_ns = *start_ns ? *start_ns + source.head.duration_ns : 0;
    return true;
}
