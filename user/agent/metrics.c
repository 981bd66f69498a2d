#include "agent/metrics.h"

#include <inttypes.h>

#include "agent/gap.h"
#include "base/clock.h"
#include "base/line.h"
#include "base/text.h"
#include "proc/proc.h"
#include "session/losses.h"

/* These add up to the samples that were lost. */
static const char *const loss_reasons[] = {"ring_full", "unknown_process", "stalled", GAP_REASON};

void written_counts_deinit(struct written_counts *counts)
{
    losses_deinit(&counts->ended);
    losses_deinit(&counts->current);
}

static void forget_current(struct written_counts *counts)
{
    losses_deinit(&counts->current);
    counts->current = (struct counters){0};
}

void written_counts_update(struct written_counts *counts, const struct profile *profile)
{
    forget_current(counts);
    losses_add(&counts->current, &profile->counters);
    counts->unix_ns = clock_ns(CLOCK_REALTIME);
}

void written_counts_end_interval(struct written_counts *counts, uint64_t unwritten)
{
    struct reason reason = {(char[]){GAP_REASON}, unwritten};
    struct counters gap = {.taken = unwritten, .lost = unwritten, .reasons = {&reason, 1, 1}};
    losses_add(&counts->ended, &counts->current);
    losses_add(&counts->ended, &gap);
    forget_current(counts);
}

/* One metric that is being written. No name or value comes from a profiled program. */
struct family {
    FILE *out;
    const char *name;
    const char *label; /* or NULL */
};

static struct family begin(FILE *out, const char *name, const char *label, const char *help)
{
    fprintf(out, "# HELP rbpf_%s %s\n# TYPE rbpf_%s %s\n", name, help, name,
            text_ends_with(name, "_total") ? "counter" : "gauge");
    return (struct family){out, name, label};
}

/* For a name with "_seconds", `number` is in nanoseconds. */
static void add(struct family family, const char *label_value, uint64_t number)
{
    fprintf(family.out, "rbpf_%s", family.name);
    if (family.label)
        fprintf(family.out, "{%s=\"%s\"}", family.label, label_value);
    if (strstr(family.name, "_seconds"))
        fprintf(family.out, " %" PRIu64 ".%06u\n", (uint64_t)(number / NS_PER_S),
                (unsigned)(number % NS_PER_S / 1000));
    else
        fprintf(family.out, " %" PRIu64 "\n", number);
}

static void write_one(FILE *out, const char *name, uint64_t number, const char *help)
{
    add(begin(out, name, NULL, help), NULL, number);
}

static uint64_t count_of(const struct counters *counters, const char *name)
{
    vec_for_each (reason, &counters->reasons)
        if (text_equal(reason->name, name))
            return reason->count;
    return 0;
}

static bool is_loss(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(loss_reasons); i++)
        if (text_equal(name, loss_reasons[i]))
            return true;
    return false;
}

static void write_samples(FILE *out, const struct written_counts *written)
{
    CLEANUP(losses_deinit) struct counters all = {0};
    losses_add(&all, &written->ended);
    losses_add(&all, &written->current);
    write_one(out, "samples_total", all.samples, "Samples that were written to the folder.");
    struct family lost = begin(out, "samples_lost_total", "reason", "Samples that were lost.");
    for (size_t i = 0; i < ARRAY_SIZE(loss_reasons); i++)
        add(lost, loss_reasons[i], count_of(&all, loss_reasons[i]));
    write_one(out, "samples_truncated_total", all.truncated, "Samples whose stack was cut.");
    write_one(out, "samples_unresolved_total", all.unresolved,
              "Samples with a frame that could not be named.");
    struct family incomplete = begin(out, "incomplete_total", "reason",
                                     "Samples, waits or processes that lack something.");
    vec_for_each (reason, &all.reasons)
        if (!is_loss(reason->name))
            add(incomplete, reason->name, reason->count);
}

static void write_folder(FILE *out, const struct metrics_sources *sources)
{
    const struct archive *archive = sources->archive;
    write_one(out, "folder_bytes", archive->bytes, "The disk space that the intervals take.");
    write_one(out, "folder_limit_bytes", archive->limit, "The size at which the oldest go.");
    write_one(out, "last_write_timestamp_seconds", sources->written->unix_ns,
              "When the folder was last written to.");
}

static void write_pushes(FILE *out, const struct push_status *status)
{
    struct family requests = begin(out, "push_requests_total", "outcome", "Requests to the store.");
    add(requests, "delivered", status->requests_delivered);
    add(requests, "rejected", status->requests_rejected);
    add(requests, "failed", status->requests_failed);
    write_one(out, "push_bytes_total", status->bytes_delivered, "Bytes that were delivered.");
    struct family samples =
        begin(out, "push_samples_total", "outcome", "Samples that the store has answered for.");
    add(samples, "delivered", status->samples_delivered);
    add(samples, "rejected", status->samples_rejected);
    struct family lost = begin(out, "push_intervals_lost_total", "reason",
                               "Intervals that will never arrive whole.");
    add(lost, "deleted", status->intervals_deleted);
    add(lost, "unreadable", status->intervals_unreadable);
    write_one(out, "push_last_delivery_timestamp_seconds", status->last_delivery_unix_ns,
              "When the store last took a request, or 0.");
    write_one(out, "push_backlog_intervals", status->intervals_waiting,
              "Complete intervals that wait to be pushed.");
    uint64_t now = clock_ns(CLOCK_REALTIME), oldest = status->oldest_waiting_unix_ns;
    write_one(out, "push_backlog_age_seconds", oldest && oldest < now ? now - oldest : 0,
              "How long ago the oldest of those began, or 0.");
    write_one(out, "push_services_failing", status->services_failing,
              "Services whose last request the store failed.");
}

static void write_cost(FILE *out, const struct metrics_sources *sources)
{
    const struct {
        const char *name;
        pid_t pid;
    } parts[] = {
        {"loader", getpid()}, {"push", sources->pusher->pid}, {"metrics", sources->server}};
    struct recorder_cost cost = session_cost(sources->session);
    struct family cpu = begin(out, "cpu_seconds_total", "part", "The agent's own CPU time.");
    add(cpu, "kernel", cost.kernel_ns);
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        if (parts[i].pid)
            add(cpu, parts[i].name, current_system->process_cpu_ns(parts[i].pid));
    struct family memory =
        begin(out, "resident_memory_bytes", "part", "The size of the agent's processes.");
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        if (parts[i].pid)
            add(memory, parts[i].name, proc_resident_bytes(parts[i].pid));
    write_one(out, "sampled_cpu_seconds_total", cost.sampled_ns,
              "The CPU time of the processes that are followed.");
    write_one(out, "rate_divisor", 1ULL << cost.halvings,
              "By how much --max-overhead has divided the rate.");
}

char *metrics_text(const struct metrics_sources *sources)
{
    struct line lines;
    FILE *out = line_begin(&lines);
    add(begin(out, "build_info", "version", "The release of rbpf."), RBPF_VERSION, 1);
    write_one(out, "ruby_processes", session_status(sources->session).rubies,
              "Rubies that are being profiled.");
    write_samples(out, sources->written);
    write_folder(out, sources);
    if (sources->pusher->pid)
        write_pushes(out, sources->pusher->status);
    write_cost(out, sources);
    return lines_end(&lines);
}
