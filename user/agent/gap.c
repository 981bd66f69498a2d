#include "agent/gap.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

/* Enough for a profile with no samples and one note. */
#define RESERVED_BYTES 4096

static struct formatted format_utc(uint64_t unix_ns)
{
    struct formatted formatted = {0};
    struct tm parts = {0};
    gmtime_r(&(time_t){(time_t)(unix_ns / NS_PER_S)}, &parts);
    strftime(formatted.text, sizeof(formatted.text), "%F %T", &parts);
    return formatted;
}

static char *describe(const struct gap *gap)
{
    return xasprintf("the agent lost %s samples between %s and %s UTC: %s",
                     format_count(gap->samples).text, format_utc(gap->since_unix_ns).text,
                     format_utc(gap->until_unix_ns).text, gap->cause.message);
}

static bool open_file(struct gap *gap, const struct archive *archive, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/.gap", archive->folder);
    return gap->file.file || output_open(&gap->file, path, err);
}

/* It writes over what the file holds, which takes no more room on a full disk. */
static bool write_file(struct gap *gap, struct error *err)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    profile.mode = gap->mode;
    profile.rate = gap->rate;
    profile.start_unix_ns = gap->since_unix_ns;
    profile.duration_ns = gap->until_unix_ns - gap->since_unix_ns;
    profile.counters.taken = profile.counters.lost = gap->samples;
    *profile_reason(&profile, GAP_REASON) = gap->samples;
    AUTO_FREE char *note = describe(gap);
    profile_note(&profile, "%s", note);

    int fd = fileno(gap->file.file);
    if (lseek(fd, 0, SEEK_SET) != 0)
        return fail_errno(err, "cannot write %s", gap->file.path);
    return store_write(fd, &profile, err) && (ftruncate(fd, lseek(fd, 0, SEEK_CUR)) == 0 ||
                                              fail_errno(err, "cannot write %s", gap->file.path));
}

/* A failure has the gap's own cause, which has been told. It is tried again later. */
static void save(struct gap *gap, struct archive *archive)
{
    struct error err;
    gap->is_saved =
        open_file(gap, archive, &err) && write_file(gap, &err) &&
        (gap->id || archive_adopt(archive, &gap->file, gap->since_unix_ns, &gap->id, &err));
    if (!gap->is_saved && err.code == ENOENT) /* the folder was removed, and may be made again */
        output_deinit(&gap->file);
}

void gap_extend(struct gap *gap, struct archive *archive, const struct profile *profile,
                const struct error *cause)
{
    uint64_t samples = archive_unwritten_samples(archive, profile);
    if (!samples)
        return;
    if (!gap->samples) {
        gap->mode = profile->mode;
        gap->rate = profile->rate;
        gap->since_unix_ns = gap->until_unix_ns = profile->start_unix_ns + archive->written_ns;
        gap->cause = *cause;
    }
    uint64_t end = profile->start_unix_ns + profile->duration_ns;
    if (end > gap->until_unix_ns) /* the clock may have been set back */
        gap->until_unix_ns = end;
    gap->samples += samples;
    save(gap, archive);
}

/* Without the block, a gap is saved only once there is room again. */
static void reserve_block(struct gap *gap, const struct archive *archive)
{
    static const char zeroes[RESERVED_BYTES];
    struct error err;
    if (!gap->file.file && open_file(gap, archive, &err) &&
        write(fileno(gap->file.file), zeroes, sizeof(zeroes)) != sizeof(zeroes))
        output_deinit(&gap->file);
}

void gap_end(struct gap *gap, struct archive *archive)
{
    if (gap->samples && !gap->is_saved)
        save(gap, archive);
    if (gap->is_saved)
        gap_deinit(gap);
    if (!gap->samples)
        reserve_block(gap, archive);
}

void gap_deinit(struct gap *gap)
{
    if (gap->samples) {
        AUTO_FREE char *text = describe(gap);
        message("%s%s", text, gap->is_saved ? "" : ". Reports of the folder will not show this");
    }
    output_deinit(&gap->file);
    *gap = (struct gap){0};
}
