#include <sys/mman.h>

#include "analysis/hottest.h"
#include "base/clock.h"
#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "base/user.h"
#include "cmd/run.h"
#include "export/export.h"
#include "import/load.h"
#include "session/status_line.h"
#include "store/writer.h"

#define STEP_NS (250 * NS_PER_MS)
#define FLUSH_EVERY_NS (900 * NS_PER_MS)
#define SUMMARY_METHODS 10

/* Past this, the profile's tables start afresh, so that a long recording needs no more memory. */
#define MAX_TABLE_BYTES (6 << 20)

struct recording {
    struct sampling sampling;
    uint64_t duration_ns;
    const char *path; /* NULL for the default */
    const struct export_format *format;

    struct output output;
    int spool; /* holds the recording meanwhile, if the output is in another format */
    struct store_writer *writer;
    struct run run;
    struct hottest hottest;
};

static void recording_deinit(struct recording *recording)
{
    run_deinit(&recording->run);
    hottest_deinit(&recording->hottest);
    store_writer_destroy(recording->writer);
    cleanup_close(&recording->spool);
    output_deinit(&recording->output);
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
    OPTION_GROUP(sampling_options, struct recording, sampling),
    {'d', "duration", "TIME", "stop after 30, 30s, 500ms or 5m; a COMMAND runs on",
     SETS_DURATION(struct recording, duration_ns)},
    {'o', "output", "FILE",
     "write to FILE, in the format that its suffix names\n"
     "(" DEFAULT_PROFILE "; an earlier one is kept as .old)",
     SETS_TEXT(struct recording, path)},
    {0, "format", "NAME", "write in this format; 'rbpf report --help' lists them",
     CALLS(take_format)},
    {0, "gauge", NULL, "also measure the CPU's speed, for 'rbpf diff' to allow for",
     SETS_TRUE(struct recording, sampling.recorder.gauge)},
    HELP_TEXT("\n"
              "Examples:\n"
              "  sudo rbpf record -p 4242 -d 30\n"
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

static bool flush(struct recording *recording, struct error *err)
{
    struct profile *profile = &recording->run.profile;
    hottest_add(&recording->hottest, profile);
    return store_flush(recording->writer, profile, err) ||
           fail_within(err, "cannot write %s", path_of(recording));
}

static bool flush_while_recording(struct recording *recording, struct error *err)
{
    struct run *run = &recording->run;
    bool restart = profile_table_bytes(&run->profile) > MAX_TABLE_BYTES;
    if (restart)
        recorder_release_tables(run->recorder);
    recorder_update_totals(run->recorder);
    if (!flush(recording, err))
        return false;
    if (restart)
        profile_restart_tables(&run->profile);
    return true;
}

static void show_progress(const struct recording *recording)
{
    const struct run *run = &recording->run;
    const struct counters *counters = &run->profile.counters;
    const char *hottest = hottest_name(&recording->hottest);
    AUTO_FREE char *line =
        xasprintf("recording %s: %s samples, %s lost, %zu %s%s%s",
                  format_duration(run->profile.duration_ns).text,
                  format_count(counters->samples).text, format_count(counters->lost).text,
                  run->status.rubies, run->status.rubies == 1 ? "process" : "processes",
                  hottest ? "; hottest: " : "", hottest ? hottest : "");
    status_line_show(line);
}

static bool record_until_over(struct recording *recording, struct error *err)
{
    uint64_t flush_at = monotonic_ns() + FLUSH_EVERY_NS;
    for (;;) {
        uint64_t step_end = monotonic_ns() + STEP_NS;
        if (!run_until(&recording->run, step_end < flush_at ? step_end : flush_at))
            return true;
        if (monotonic_ns() < flush_at)
            continue;
        flush_at = monotonic_ns() + FLUSH_EVERY_NS;
        if (!flush_while_recording(recording, err))
            return false;
        show_progress(recording);
    }
}

static void describe_command(struct recording *recording)
{
    AUTO_FREE char *line = NULL;
    for (char **word = recording->sampling.command; word && *word; word++) {
        AUTO_FREE char *before = line;
        line = before ? xasprintf("%s %s", before, *word) : xstrdup(*word);
    }
    if (line)
        profile_set_fact(&recording->run.profile, "command", line);
}

static void explain_emptiness(struct run *run)
{
    if (!run->status.met_ruby && run->sampling->recorder.whole_host)
        profile_note(&run->profile, "no Ruby ran %s",
                     run->sampling->cgroup ? "in that cgroup" : "on the host");
    else if (!run->status.met_ruby)
        profile_note(&run->profile, "the command ran no Ruby%s",
                     invoking_user().through_sudo ? ", or none that sudo's PATH leads to" : "");
    else if (!run->profile.counters.taken && run->sampling->recorder.when)
        profile_note(&run->profile, "there are no samples: no thread was seen with the key %s set",
                     run->sampling->recorder.when);
    else if (!run->profile.counters.taken && !run->status.refused_ruby)
        profile_note(&run->profile, "there are no samples: Ruby was waiting, or ran too briefly");
}

static bool convert(struct recording *recording, struct error *err)
{
    CLEANUP(profile_deinit) struct profile whole;
    profile_init(&whole);
    return store_load_fd(&whole, recording->spool, "the recording", err) &&
           export_profile(&whole, recording->format, NULL, recording->output.file, err);
}

static void print_summary(struct recording *recording)
{
    fputc('\n', stderr);
    export_summary(&recording->run.profile, &recording->hottest.digest, SUMMARY_METHODS, stderr);
    if (recording->output.in_place)
        return;
    AUTO_FREE char *quoted = text_shell_word(path_of(recording));
    AUTO_FREE char *path = text_printable(quoted);
    if (recording->spool >= 0)
        fprintf(stderr, "\nWrote %s.\n", path);
    else
        fprintf(stderr, "\nWrote %s. Next: rbpf report%s%s\n", path, recording->path ? " " : "",
                recording->path ? path : "");
}

static bool record(struct recording *recording, struct error *err)
{
    struct run *run = &recording->run;
    if (!open_output(recording, err) || !run_start(run, recording->duration_ns, err))
        return false;
    describe_command(recording);
    if (!flush_while_recording(recording, err) ||
        (recording->spool < 0 && !output_publish(&recording->output, !recording->path, err)))
        return false;

    bool recorded = record_until_over(recording, err);
    status_line_clear();
    run_finish(run);
    explain_emptiness(run);
    if (!recorded || !flush(recording, err) ||
        (recording->spool >= 0 && !convert(recording, err)) ||
        !output_finish(&recording->output, err))
        return false;
    if (run->status.refused_ruby && !run->status.profiled_ruby)
        return fail(err, "no Ruby could be profiled");
    print_summary(recording);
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

    run_init(&recording.run, &recording.sampling);
    bool succeeded = record(&recording, &err);
    if (!succeeded)
        status_line_message(err.message);
    return run_exit_status(&recording.run, succeeded);
}
