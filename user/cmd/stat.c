#include <sys/resource.h>

#include "base/clock.h"
#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "cmd/sampling.h"
#include "export/digest_output.h"
#include "export/json_memory.h"
#include "export/text_memory.h"
#include "process/usage.h"
#include "session/session.h"

#define FLUSH_EVERY_NS NS_PER_S
#define MAX_TABLE_BYTES (6 << 20)
#define MAX_SAMPLES 50000

struct summary {
    struct sampling sampling;
    bool as_json;
    const char *path; /* or NULL */

    struct output output;
    struct session *session;
    struct usage usage;
    uint64_t real_ns;
    struct digest digest;
    struct trends trends;
    uint64_t loader_ns;
};

static void summary_deinit(struct summary *summary)
{
    session_destroy(summary->session);
    digest_deinit(&summary->digest);
    trends_deinit(&summary->trends);
    output_deinit(&summary->output);
    sampling_deinit(&summary->sampling);
}

static const struct option_row options[] = {
    HELP_TEXT("Usage: rbpf stat -p PID[,PID...] [OPTIONS]\n"
              "       rbpf stat [OPTIONS] -- COMMAND [ARGUMENTS]\n"
              "\n"
              "Sums up where Ruby's time went and what it used, like time(1) with the GVL and GC.\n"
              "With a COMMAND, the summary goes to stderr.\n"
              "\n"),
    OPTION_GROUP(target_options, struct summary, sampling),
    {'d', "duration", "TIME", "stop after 30, 30s, 500ms or 5m; a COMMAND runs on",
     SETS_DURATION(struct summary, sampling.duration_ns)},
    OPTION_GROUP(sampler_option, struct summary, sampling),
    {0, "mine", NULL, "also list the top lines of your own code",
     SETS_TRUE(struct summary, digest.with_lines)},
    {0, "idle", NULL, "also count threads that wait for work",
     SETS_TRUE(struct summary, digest.with_idle)},
    {0, "no-context", NULL, "do not read endpoints, jobs, tests, queries and requires",
     SETS_TRUE(struct summary, sampling.recorder.labels.no_context)},
    {0, "json", NULL, "print JSON", SETS_TRUE(struct summary, as_json)},
    {'o', "output", "FILE", "write to FILE", SETS_TEXT(struct summary, path)},
    HELP_TEXT("\n"
              "Examples:\n"
              "  sudo rbpf stat -- ruby job.rb\n"
              "  sudo rbpf stat -p 4242 -d 10 --mine\n"
              "  sudo rbpf stat -p 4242 -d 10 --json\n"),
    {0},
};

static void take_samples(struct summary *summary, struct profile *profile)
{
    digest_add(&summary->digest, profile);
    profile->samples.count = 0;
}

/* Idle is told best from many samples, so they stay until the tables are about to restart. */
static enum flush_result add_up_samples(void *context, struct profile *profile,
                                        __attribute__((unused)) struct error *err)
{
    struct summary *summary = context;
    vec_for_each (reading, &profile->readings)
        trends_add_reading(&summary->trends, profile, reading);
    vec_for_each (batch, &profile->gc_batches)
        trends_add_gc(&summary->trends, batch);
    profile->readings.count = profile->gc_batches.count = 0;
    if (profile->samples.count > MAX_SAMPLES || profile_table_bytes(profile) > MAX_TABLE_BYTES)
        take_samples(summary, profile);
    profile->changed_processes.count = 0;
    return FLUSH_DONE;
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static struct proc_usage usage_of_children(void)
{
    struct rusage used = {0};
    getrusage(RUSAGE_CHILDREN, &used);
    return (struct proc_usage){
        .user_ns = nanoseconds(used.ru_utime),
        .system_ns = nanoseconds(used.ru_stime),
        .voluntary_switches = (uint64_t)used.ru_nvcsw,
        .involuntary_switches = (uint64_t)used.ru_nivcsw,
        .peak_bytes = (uint64_t)used.ru_maxrss * 1024,
    };
}

static bool measure(struct summary *summary, struct error *err)
{
    struct session *session = summary->session;
    if (!session_start(session, err))
        return false;
    uint64_t start = monotonic_ns(), loader_before = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (session_run_until(session, UINT64_MAX, err) == SESSION_FAILED)
        return false;
    summary->real_ns = monotonic_ns() - start;
    summary->loader_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - loader_before;
    session_finish(session);
    /*
     * For a command that has ended, the kernel's totals are exact, and include what is not Ruby.
     * They leave out any process that outlives it.
     */
    struct recorder_status status = session_status(session);
    if (summary->sampling.command && !session_command_pid(session) && !status.rubies)
        summary->usage.kernel = usage_of_children();
    if (!status.met_ruby)
        profile_note(session_profile(session), "no Ruby ran, so there are no states and no GC");
    if (!session_flush(session, err))
        return false;
    take_samples(summary, session_profile(session));
    digest_rank(&summary->digest);
    trends_rank(&summary->trends);
    session_tell_losses(session, false);
    return session_check_profiled(session, err);
}

static void print_count(FILE *out, bool is_known, uint64_t count, const char *what)
{
    fprintf(out, "%14s  %s\n", is_known ? format_count(count).text : "unknown", what);
}

static void print_text(const struct summary *summary, FILE *out)
{
    const struct usage *usage = &summary->usage;
    const struct proc_usage *kernel = &usage->kernel;
    fprintf(out, "\n%14s  real\n", format_duration(summary->real_ns).text);
    fprintf(out, "%14s  user\n", format_duration(kernel->user_ns).text);
    fprintf(out, "%14s  system\n", format_duration(kernel->system_ns).text);
    digest_print(out, &summary->digest);
    text_trends(out, &summary->trends);

    fputc('\n', out);
    print_count(out, !usage->lacks_gc, usage->gc.minor_runs, "minor GC runs");
    print_count(out, !usage->lacks_gc, usage->gc.major_runs, "major GC runs");
    print_count(out, !usage->lacks_allocated, usage->gc.allocated, "objects allocated");
    print_count(out, true, usage->processes, usage->processes == 1 ? "process" : "processes");
    print_count(out, true, usage->threads, usage->threads == 1 ? "thread" : "threads");
    fprintf(out, "%10.1f MiB  peak memory%s\n", (double)kernel->peak_bytes / (1 << 20),
            usage->processes > 1 ? " of the largest process" : "");
    print_count(out, true, kernel->voluntary_switches, "voluntary context switches");
    print_count(out, true, kernel->involuntary_switches, "involuntary context switches");

    const struct profile *profile = session_profile(summary->session);
    uint64_t own = summary->loader_ns + usage->bpf_ns;
    fprintf(out, "\n%14s  of CPU for rbpf%s at %u Hz, %.1f%% of a core; %s samples lost\n",
            format_duration(own).text,
            usage->bpf_ns || summary->sampling.recorder.polls ? "" : "'s loader", profile->rate,
            100.0 * (double)own / (double)summary->real_ns,
            format_count(profile->counters.lost).text);
}

static void write_count(struct json *json, const char *key, bool is_known, uint64_t count)
{
    if (is_known)
        json_number(json, key, count);
    else
        json_literal(json, key, "null");
}

static void print_json(const struct summary *summary, FILE *out)
{
    const struct usage *usage = &summary->usage;
    const struct profile *profile = session_profile(summary->session);
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    json_number(&json, "version", 1);
    json_number(&json, "real_ns", summary->real_ns);
    json_number(&json, "user_ns", usage->kernel.user_ns);
    json_number(&json, "system_ns", usage->kernel.system_ns);
    digest_write_json(&json, &summary->digest);
    write_count(&json, "minor_gc_runs", !usage->lacks_gc, usage->gc.minor_runs);
    write_count(&json, "major_gc_runs", !usage->lacks_gc, usage->gc.major_runs);
    write_count(&json, "allocated_objects", !usage->lacks_allocated, usage->gc.allocated);
    json_number(&json, "processes", usage->processes);
    json_number(&json, "threads", usage->threads);
    json_number(&json, "peak_memory_bytes", usage->kernel.peak_bytes);
    json_trends(&json, &summary->trends);
    json_number(&json, "voluntary_switches", usage->kernel.voluntary_switches);
    json_number(&json, "involuntary_switches", usage->kernel.involuntary_switches);
    json_open(&json, "rbpf", '{');
    json_text(&json, "sampler", profile_sampler(profile));
    json_number(&json, "rate", profile->rate);
    json_number(&json, "loader_ns", summary->loader_ns);
    json_known(&json, "bpf_ns", usage->bpf_ns);
    json_number(&json, "lost", profile->counters.lost);
    json_close(&json, '}');
    json_open(&json, "notes", '[');
    vec_for_each (note, &profile->notes)
        json_text(&json, NULL, *note);
    json_close(&json, ']');
    json_close(&json, '}');
    fputc('\n', out);
}

static bool summarise(struct summary *summary, struct error *err)
{
    bool to_stderr = summary->sampling.command && !summary->path;
    if (!to_stderr && !output_open(&summary->output, summary->path ? summary->path : "-", err))
        return false;
    if (!measure(summary, err))
        return false;
    (summary->as_json ? print_json : print_text)(summary,
                                                 to_stderr ? stderr : summary->output.file);
    return to_stderr || output_finish(&summary->output, err);
}

int cmd_stat(int argc, char **argv)
{
    CLEANUP(summary_deinit) struct summary summary = {.sampling = SAMPLING_DEFAULTS};
    struct error err;
    char **operands = options_parse(options, &summary, argc, argv, OPERANDS_LAST);
    if (!sampling_complete(&summary.sampling, operands, &err))
        return usage_error(argv[0], "%s", err.message);
    if (summary.sampling.command && text_equal(summary.path, "-"))
        return usage_error(argv[0], "with a COMMAND, stdout is that command's: give -o a file");

    summary.sampling.recorder.mode = MODE_WALL;
    summary.sampling.recorder.native = false;
    summary.sampling.recorder.usage = &summary.usage;
    struct session_output output = {.flush = add_up_samples,
                                    .flush_ns = FLUSH_EVERY_NS,
                                    .max_table_bytes = MAX_TABLE_BYTES,
                                    .tell_notes = true,
                                    .context = &summary};
    summary.session = session_create(&summary.sampling, &output);
    bool succeeded = summarise(&summary, &err);
    if (!succeeded)
        message("%s", err.message);
    return session_exit_status(summary.session, succeeded);
}
