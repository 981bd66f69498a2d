#include <errno.h>

#include "agent/gap.h"
#include "agent/metrics.h"
#include "agent/metrics_server.h"
#include "agent/pusher.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "cmd/sampling.h"
#include "session/session.h"

#define DEFAULT_FOLDER "/var/lib/rbpf"
#define DEFAULT_EVERY_NS (60 * NS_PER_S)
#define MAX_EVERY_NS (3600 * NS_PER_S)
#define DEFAULT_KEEP (1ULL << 30)

#define FLUSH_EVERY_NS (900 * NS_PER_MS)

/* Past this, an interval's tables start afresh, so that a long one needs no more memory. */
#define MAX_TABLE_BYTES (16 << 20)

struct agent {
    struct sampling sampling;
    struct destination destination;
    const char *folder;
    uint64_t every_ns;
    uint64_t keep;
    struct listen_address metrics_address; /* without a port unless --metrics is given */

    struct archive archive;
    struct gap gap;
    struct pusher pusher;
    struct metrics_server metrics_server;
    struct written_counts written;
    struct session *session;
    bool has_started;
    bool cannot_write;
};

static void agent_deinit(struct agent *agent)
{
    session_destroy(agent->session);
    written_counts_deinit(&agent->written);
    gap_deinit(&agent->gap);
    archive_close(&agent->archive);
    destination_deinit(&agent->destination);
    sampling_deinit(&agent->sampling);
}

static bool take_every(void *settings, char *value, struct error *err)
{
    struct agent *agent = settings;
    if (!parse_duration(value, &agent->every_ns, err))
        return fail_within(err, "--every");
    return (agent->every_ns >= NS_PER_S && agent->every_ns <= MAX_EVERY_NS) ||
           fail(err, "--every must be from 1s to 1h, not %s", value);
}

static bool take_metrics(void *address, char *value, struct error *err)
{
    return listen_address_parse(address, value, err) || fail_within(err, "--metrics");
}

static bool take_store(void *destination, char *value, struct error *err)
{
    return destination_set_protocol(destination, value, err);
}

static bool take_push_label(void *destination, char *value, struct error *err)
{
    return destination_add_label(destination, value, err);
}

static const struct option_row push_options[] = {
    {0, "push", "URL", "also send each interval to this store", SETS_TEXT(struct destination, url)},
    {0, "store", "NAME", "its protocol: pyroscope (the default), parca or otlp", CALLS(take_store)},
    {0, "service", "NAME", "one name for all (see each one's own in 'rbpf ps')",
     SETS_TEXT(struct destination, service)},
    {0, "push-label", "K=V", "a label for every series; may be repeated", CALLS(take_push_label)},
    {0, "push-tenant", "ID", "sent as X-Scope-OrgID", SETS_TEXT(struct destination, tenant)},
    {0, "push-auth", "FILE", "holds USER:PASSWORD, or a bearer token",
     SETS_TEXT(struct destination, credentials_path)},
    {0, "push-ca", "FILE", "trust these certificates in place of the system's",
     SETS_TEXT(struct destination, ca_path)},
    {0, "push-cert", "FILE", "a client certificate and its key, in PEM",
     SETS_TEXT(struct destination, certificate_path)},
    {0},
};

static const struct option_row options[] = {
    HELP_TEXT("Usage: rbpf agent [OPTIONS]\n"
              "\n"
              "Profiles every Ruby on the host until it is stopped, and writes a profile for each\n"
              "interval. 'rbpf report DIR --since 14:00 --until 14:10' merges them.\n"
              "\n"),
    OPTION_GROUP(target_options, struct agent, sampling),
    OPTION_GROUP(mode_options, struct agent, sampling),
    OPTION_GROUP(sampling_options, struct agent, sampling),
    {0, "dir", "DIR", "where the profiles go (" DEFAULT_FOLDER ")",
     SETS_TEXT(struct agent, folder)},
    {0, "every", "TIME", "the length of an interval, from 1s to 1h (1m)", CALLS(take_every)},
    {0, "keep", "SIZE", "delete the oldest intervals beyond 500M, 2G or the like (1G)",
     SETS_SIZE(struct agent, keep)},
    {0, "metrics", "ADDRESS", "serve Prometheus metrics on PORT (loopback) or HOST:PORT",
     CALLS_ON(take_metrics, struct agent, metrics_address)},
    HELP_TEXT("\nPushing:\n"),
    OPTION_GROUP(push_options, struct agent, destination),
    HELP_TEXT(
        "\n"
        "Examples:\n"
        "  sudo rbpf agent --dir profiles --every 10s --keep 200M\n"
        "  sudo rbpf agent --push https://pyroscope.example.com --push-auth /etc/rbpf/auth\n"),
    {0},
};

/* A disk may be full for a while, so failing to write ends nothing. */
static bool append(struct agent *agent, struct profile *profile, struct error *err)
{
    bool written = archive_append(&agent->archive, profile, err);
    if (!written && !agent->cannot_write && agent->has_started)
        message("%s. Sampling goes on, but an interval that ends meanwhile is lost", err->message);
    if (written && agent->cannot_write)
        message("writing to %s again", agent->folder);
    if (written) {
        gap_end(&agent->gap, &agent->archive);
        written_counts_update(&agent->written, profile);
    }
    agent->cannot_write = !written && agent->has_started;
    return written;
}

static void publish_metrics(struct agent *agent)
{
    if (!agent->metrics_server.pid)
        return;
    AUTO_FREE char *text =
        metrics_text(&(struct metrics_sources){&agent->written, &agent->archive, agent->session,
                                               &agent->pusher, agent->metrics_server.pid});
    metrics_server_publish(&agent->metrics_server, text);
}

static enum flush_result flush(void *context, struct profile *profile, struct error *err)
{
    struct agent *agent = context;
    bool written = append(agent, profile, err);
    /* At the start, a folder that lacks room may soon have some. Anything else is a mistake. */
    if (!written && !agent->has_started && err->code != ENOSPC && err->code != EDQUOT)
        return FLUSH_FAILED;
    agent->has_started = true;
    publish_metrics(agent);
    uint64_t id = agent->archive.current.id;
    if (id && !pusher_hold_back(&agent->pusher, id, err))
        return FLUSH_FAILED;
    return written ? FLUSH_DONE : FLUSH_DEFERRED;
}

static bool end_interval(void *context, struct profile *finished, struct error *err)
{
    struct agent *agent = context;
    if (!append(agent, finished, err))
        gap_extend(&agent->gap, &agent->archive, finished, err);
    written_counts_end_interval(&agent->written,
                                archive_unwritten_samples(&agent->archive, finished));
    uint64_t id = agent->archive.current.id;
    bool has_file = archive_end_interval(&agent->archive);
    return !id || (pusher_hold_back(&agent->pusher, id, err) &&
                   (!has_file || pusher_announce(&agent->pusher, id, err)));
}

static void warn_of_long_intervals(const struct agent *agent)
{
    const struct protocol *protocol = agent->destination.protocol;
    if (protocol && protocol->long_interval_warning && agent->every_ns > LONG_INTERVAL_NS)
        message("%s. An --every of 30m or less is safer", protocol->long_interval_warning);
}

static bool serve(struct agent *agent, struct error *err)
{
    warn_of_long_intervals(agent);
    if (!archive_open(&agent->archive, agent->folder, agent->keep, err) ||
        (agent->destination.url &&
         !pusher_start(&agent->pusher, &agent->archive, &agent->destination, err)) ||
        (*agent->metrics_address.port &&
         !metrics_server_start(&agent->metrics_server, &agent->metrics_address, err)))
        return false;
    /* The pusher has seen the folder by now, and so can tell if this deletes what it has not sent.
     */
    archive_prune(&agent->archive);
    if (!session_start(agent->session, err) || !session_flush(agent->session, err))
        return false;
    message("writing a profile to %s every %s", agent->folder,
            format_duration(agent->every_ns).text);
    enum session_state state = session_run_until(agent->session, UINT64_MAX, err);
    session_finish(agent->session);
    return end_interval(agent, session_profile(agent->session), err) && state == SESSION_OVER &&
           (!agent->cannot_write || fail(err, "the last interval is not complete"));
}

int cmd_agent(int argc, char **argv)
{
    CLEANUP(agent_deinit)
    struct agent agent = {.sampling = SAMPLING_DEFAULTS,
                          .folder = DEFAULT_FOLDER,
                          .every_ns = DEFAULT_EVERY_NS,
                          .keep = DEFAULT_KEEP};
    struct sampling *sampling = &agent.sampling;
    struct error err;
    char **operands = options_parse(options, &agent, argc, argv, OPERANDS_LAST);
    sampling->all |= !sampling->pids.count && !sampling->cgroup && !*operands;
    if (!sampling_complete(sampling, operands, &err) ||
        !destination_complete(&agent.destination, &err))
        return usage_error(argv[0], "%s", err.message);

    struct session_output output = {.flush = flush,
                                    .flush_ns = FLUSH_EVERY_NS,
                                    .max_table_bytes = MAX_TABLE_BYTES,
                                    .rotate = end_interval,
                                    .rotate_ns = agent.every_ns,
                                    .tell_notes = true,
                                    .context = &agent};
    agent.session = session_create(sampling, &output);
    bool succeeded = serve(&agent, &err);
    if (!succeeded)
        command_failed(&err);
    metrics_server_stop(&agent.metrics_server);
    pusher_stop(&agent.pusher);
    return session_exit_status(agent.session, succeeded);
}
