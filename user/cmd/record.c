#include <sys/mman.h>
#include <sys/stat.h>

#include "analysis/hottest.h"
#include "base/clock.h"
#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "base/user.h"
#include "cmd/sampling.h"
#include "export/export.h"
#include "export/summary.h"
#include "import/load.h"
#include "session/session.h"
#include "session/status_line.h"
#include "store/writer.h"

#define FLUSH_EVERY_NS (900 * NS_PER_MS)

/* Past this, the profile's tables start afresh, so that a long recording needs no more memory. */
#define MAX_TABLE_BYTES (6 << 20)

/* Past either, the recording is not read back for its summary, for the same reason. */
#define MAX_SUMMARY_SAMPLES 1000000
#define MAX_SUMMARY_BYTES (16 << 20)

struct recording {
    struct sampling sampling;
    const char *path; /* NULL for the default */
    const struct export_format *format;

    struct output output;
    char *other_path; /* which `path` has become, or NULL */
    int spool;        /* holds the recording meanwhile, if the output is in another format */
    struct store_writer *writer;
    struct session *session;
    struct hottest hottest;
    uint64_t samples_written;
    bool has_work; /* some sample has an endpoint, a query or the like */
};

static void recording_deinit(struct recording *recording)
{
    session_destroy(recording->session);
    hottest_deinit(&recording->hottest);
    store_writer_destroy(recording->writer);
    cleanup_close(&recording->spool);
    output_deinit(&recording->output);
    free(recording->other_path);
    sampling_deinit(&recording->sampling);
}

static const char *path_of(const struct recording *recording)
{
    return recording->path ? recording->path : DEFAULT_PROFILE;
}

static bool take_format(void *settings, char *value, struct error *err)
{
    struct recording *recording = settings;
    recording->format = export_format_by_name(value, err);
    return recording->format;
}

static const struct option_row options[] = {
    HELP_TEXT("Usage: rbpf record -p PID[,PID...] [OPTIONS]\n"
              "       rbpf record -a | --cgroup PATH [OPTIONS]\n"
              "       rbpf record [OPTIONS] -- COMMAND [ARGUMENTS]\n"
              "\n"
              "Profiles Ruby until the target exits, the time is up or you press Ctrl-C.\n"
              "\n"),
    OPTION_GROUP(target_options, struct recording, sampling),
    OPTION_GROUP(mode_options, struct recording, sampling),
    OPTION_GROUP(sampling_options, struct recording, sampling),
    {'d', "duration", "TIME", "stop after 30, 30s, 500ms or 5m; a COMMAND runs on",
     SETS_DURATION(struct recording, sampling.duration_ns)},
    {'o', "output", "FILE",
     "write to FILE, in the format that its suffix names\n"
     "(" DEFAULT_PROFILE "; an earlier one is kept as .old)",
     SETS_TEXT(struct recording, path)},
    {0, "format", "NAME", "write in this format; 'rbpf report --help' lists them",
     CALLS(take_format)},
    {0, "queries", NULL, "also count each database query, for --metric queries",
     SETS_TRUE(struct recording, sampling.recorder.with_queries)},
    {0, "gauge", NULL, "also measure the CPU's speed, for 'rbpf diff' to allow for",
     SETS_TRUE(struct recording, sampling.recorder.gauge)},
    HELP_TEXT("\n"
              "Examples:\n"
              "  sudo rbpf record -p 4242 -d 30\n"
              "  sudo rbpf record -p 4242 -d 60 -m alloc\n"
              "  sudo rbpf record -o job.html -- ruby job.rb\n"
              "  sudo -E env PATH=\"$PATH\" rbpf record -- bundle exec rake\n"),
    {0},
};

static bool choose_format(struct recording *recording, struct error *err)
{
    const char *path = path_of(recording);
    if (recording->sampling.command && text_equal(path, "-"))
        return fail(err, "with a COMMAND, stdout is that command's: give -o a file");
    if (recording->format)
        return recording->path || text_equal(recording->format->name, "rbpf") ||
               fail(err, "--format needs -o FILE");
    /* A name without a suffix, such as /dev/null, gets rbpf's own format. */
    recording->format = strchr(basename(path), '.') ? export_format_by_path(path, err)
                                                    : export_format_by_name("rbpf", err);
    return recording->format;
}

static bool open_output(struct recording *recording, struct error *err)
{
    if (!output_open(&recording->output, path_of(recording), err))
        return false;
    int fd = fileno(recording->output.file);
    if (recording->format->binary && isatty(fd))
        return fail(err, "%s output is not for a terminal. Give -o a file",
                    recording->format->name);
    if (!text_equal(recording->format->name, "rbpf")) {
        fd = recording->spool = memfd_create("profile", MFD_CLOEXEC);
        if (fd < 0)
            return fail_errno(err, "cannot make a temporary file");
    }
    recording->writer = store_writer_create(fd);
    return true;
}

static enum flush_result flush(void *context, struct profile *profile, struct error *err)
{
    struct recording *recording = context;
    hottest_add(&recording->hottest, profile);
    recording->samples_written += profile->samples.count;
    vec_for_each (sample, &profile->samples)
        recording->has_work |= profile->contexts.items[sample->context].work != 0;
    if (store_flush(recording->writer, profile, err))
        return FLUSH_DONE;
    fail_within(err, "cannot write %s", path_of(recording));
    return FLUSH_FAILED;
}

static void show_progress(const struct recording *recording)
{
    const struct profile *profile = session_profile(recording->session);
    size_t rubies = session_status(recording->session).rubies;
    const char *hottest = hottest_name(&recording->hottest);
    AUTO_FREE char *line = xasprintf(
        "recording %s: %s samples, %s lost, %zu %s%s%s", format_duration(profile->duration_ns).text,
        format_count(profile->counters.samples).text, format_count(profile->counters.lost).text,
        rubies, rubies == 1 ? "process" : "processes", hottest ? "; hottest: " : "",
        hottest ? hottest : "");
    status_line_show(line);
}

static bool record_until_over(struct recording *recording, struct error *err)
{
    enum session_state state;
    while ((state = session_run_until(recording->session, monotonic_ns() + FLUSH_EVERY_NS, err)) ==
           SESSION_RUNNING)
        show_progress(recording);
    status_line_clear();
    return state == SESSION_OVER;
}

static void describe_command(struct recording *recording)
{
    AUTO_FREE char *line = NULL;
    for (char **word = recording->sampling.command; word && *word; word++) {
        AUTO_FREE char *before = line;
        line = before ? xasprintf("%s %s", before, *word) : xstrdup(*word);
    }
    if (line)
        profile_set_fact(session_profile(recording->session), "command", line);
}

static void explain_emptiness(struct recording *recording)
{
    const struct sampling *sampling = &recording->sampling;
    struct profile *profile = session_profile(recording->session);
    struct recorder_status status = session_status(recording->session);
    if (!status.met_ruby && sampling->recorder.whole_host)
        profile_note(profile, "no Ruby ran %s",
                     sampling->cgroup ? "in that cgroup" : "on the host");
    else if (!status.met_ruby)
        profile_note(profile, "the command ran no Ruby%s",
                     invoking_user().through_sudo ? ", or none that sudo's PATH leads to" : "");
    else if (!profile->counters.taken && sampling->recorder.labels.when)
        profile_note(profile, "there are no samples: no thread was seen with the key %s set",
                     sampling->recorder.labels.when);
    else if (!profile->counters.taken && !status.refused_ruby)
        profile_note(profile, "there are no samples: Ruby %s, or ran too briefly",
                     profile->mode == MODE_ALLOC    ? "allocated little"
                     : profile->mode == MODE_FAULTS ? "touched no new memory"
                                                    : "was waiting");
}

static bool convert(struct recording *recording, struct profile *whole, struct error *err)
{
    return import_fd(whole, recording->spool, "the recording", err) &&
           export_profile(whole, recording->format, NULL, recording->output.file, err);
}

/* Runs and idle threads are told from all the samples together, and those have been flushed. */
static bool summary_needs_whole(const struct recording *recording)
{
    enum profile_mode mode = session_profile(recording->session)->mode;
    return recording->has_work || mode == MODE_WALL || mode_is_of_memory(mode);
}

/* It leaves `whole` empty if it cannot or need not. The summary then has the digest's methods. */
static void read_back(const struct recording *recording, struct profile *whole)
{
    int fd = fileno(recording->output.file);
    struct stat status;
    struct error err;
    if (!summary_needs_whole(recording) || recording->output.in_place ||
        recording->samples_written > MAX_SUMMARY_SAMPLES || fstat(fd, &status) != 0 ||
        status.st_size > MAX_SUMMARY_BYTES || import_fd(whole, fd, "the recording", &err))
        return;
    message("%s", err.message);
    profile_deinit(whole);
    profile_init(whole);
}

/* "profile.rbpf" becomes "profile-4242.rbpf". */
static char *path_with_pid(const char *path)
{
    const char *suffix = strrchr(basename(path), '.') ?: "";
    return xasprintf("%.*s-%d%s", (int)(strlen(path) - strlen(suffix)), path, getpid(), suffix);
}

/* The file has had its name since the start, and another recorder may have taken that. */
static bool save_if_displaced(struct recording *recording, struct error *err)
{
    const char *path = path_of(recording);
    if (!output_is_displaced(&recording->output))
        return true;
    if (access(path, F_OK) == 0) {
        recording->path = recording->other_path = path_with_pid(path);
        message("another file took the place of %s meanwhile, so this profile goes to %s", path,
                recording->path);
    }
    return output_move(&recording->output, path_of(recording), err) ||
           fail_within(err, "%s was moved or deleted meanwhile", path);
}

static void print_summary(struct recording *recording, const struct profile *whole, bool in_place)
{
    CLEANUP(summary_deinit) struct summary summary;
    summary_init(&summary, whole->files ? whole : &recording->hottest.digest);
    fputc('\n', stderr);
    summary_print(&summary, session_profile(recording->session), stderr);
    if (!whole->files && summary_needs_whole(recording))
        fputs("This summary has only methods: 'rbpf report' also tells endpoints, jobs, tests and "
              "idle threads apart.\n",
              stderr);
    if (in_place)
        return;
    AUTO_FREE char *quoted = text_shell_word(path_of(recording));
    AUTO_FREE char *path = text_printable(quoted);
    if (recording->spool >= 0) {
        fprintf(stderr, "\nWrote %s.\n", path);
        return;
    }
    AUTO_FREE char *command =
        recording->path ? xasprintf("rbpf report %s", path) : xstrdup("rbpf report");
    fprintf(stderr, "\nWrote %s. Next: %s\n", path, command);
    summary_suggest(&summary, command, stderr);
}

static bool record(struct recording *recording, struct error *err)
{
    struct session *session = recording->session;
    if (!open_output(recording, err) || !session_start(session, err))
        return false;
    describe_command(recording);
    if (!session_flush(session, err) ||
        (recording->spool < 0 && !output_publish(&recording->output, !recording->path, err)) ||
        !record_until_over(recording, err))
        return false;

    bool in_place = recording->output.in_place;
    session_finish(session);
    explain_emptiness(recording);
    CLEANUP(profile_deinit) struct profile whole;
    profile_init(&whole);
    if (!session_flush(session, err) ||
        (recording->spool >= 0 && !convert(recording, &whole, err)) ||
        !save_if_displaced(recording, err))
        return false;
    if (recording->spool < 0)
        read_back(recording, &whole);
    if (!output_finish(&recording->output, err) || !session_check_profiled(session, err))
        return false;
    print_summary(recording, &whole, in_place);
    return true;
}

int cmd_record(int argc, char **argv)
{
    CLEANUP(recording_deinit)
    struct recording recording = {.sampling = SAMPLING_DEFAULTS, .spool = -1};
    struct error err;
    char **operands = options_parse(options, &recording, argc, argv, OPERANDS_LAST);
    if (!sampling_complete(&recording.sampling, operands, &err) || !choose_format(&recording, &err))
        return usage_error(argv[0], "%s", err.message);

    struct session_output output = {.flush = flush,
                                    .flush_ns = FLUSH_EVERY_NS,
                                    .max_table_bytes = MAX_TABLE_BYTES,
                                    .context = &recording};
    recording.session = session_create(&recording.sampling, &output);
    bool succeeded = record(&recording, &err);
    if (!succeeded)
        status_line_message(err.message);
    return session_exit_status(recording.session, succeeded);
}
