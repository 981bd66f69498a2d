#include <errno.h>
#include <malloc.h>

#include "agent/pusher.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "cmd/run.h"

#define DEFAULT_FOLDER "/var/lib/rbpf"
#define DEFAULT_EVERY_NS (60 * NS_PER_S)
#define MAX_EVERY_NS (3600 * NS_PER_S)
#define DEFAULT_KEEP (1ULL << 30)

#define STEP_NS (250 * NS_PER_MS)
#define FLUSH_EVERY_NS (900 * NS_PER_MS)

/* Past this, an interval's tables start afresh, so that a long one needs no more memory. */
#define MAX_TABLE_BYTES (16 << 20)

static const char help[] =
    "Usage: rbpf agent [OPTIONS]\n"
    "\n"
    "Profiles every Ruby on the host until it is stopped, and writes a profile for each\n"
    "interval. 'rbpf report DIR --since 14:00 --until 14:10' merges them.\n"
    "\n" TARGET_HELP SAMPLING_HELP
    "      --dir DIR           where the profiles go (" DEFAULT_FOLDER ")\n"
    "      --every TIME        the length of an interval, from 1s to 1h (1m)\n"
    "      --keep SIZE         delete the oldest intervals beyond 500M, 2G or the like (1G)\n"
    "\n"
    "Pushing:\n"
    "      --push URL          also send each interval to this store, as pprof\n"
    "      --store NAME        its protocol: pyroscope (the default) or parca\n"
    "      --service NAME      one name for all (each process's systemd unit, or program)\n"
    "      --push-label K=V    a label for every series; may be repeated\n"
    "      --push-tenant ID    sent as X-Scope-OrgID\n"
    "      --push-auth FILE    holds USER:PASSWORD, or a bearer token\n"
    "      --push-ca FILE      trust these certificates in place of the system's\n"
    "      --push-cert FILE    a client certificate and its key, in PEM\n"
    "\n"
    "Examples:\n"
    "  sudo rbpf agent --dir profiles --every 10s --keep 200M\n"
    "  sudo rbpf agent --push https://pyroscope.example.com --push-auth /etc/rbpf/auth\n";

enum {
    OPTION_DIR = SAMPLING_OPTIONS_END,
    OPTION_EVERY,
    OPTION_KEEP,
    OPTION_PUSH,
    OPTION_STORE,
    OPTION_SERVICE,
    OPTION_PUSH_LABEL,
    OPTION_PUSH_TENANT,
    OPTION_PUSH_AUTH,
    OPTION_PUSH_CA,
    OPTION_PUSH_CERT,
};

static const struct option flags[] = {
    TARGET_FLAGS,
    SAMPLING_FLAGS,
    {"dir", required_argument, NULL, OPTION_DIR},
    {"every", required_argument, NULL, OPTION_EVERY},
    {"keep", required_argument, NULL, OPTION_KEEP},
    {"push", required_argument, NULL, OPTION_PUSH},
    {"store", required_argument, NULL, OPTION_STORE},
    {"service", required_argument, NULL, OPTION_SERVICE},
    {"push-label", required_argument, NULL, OPTION_PUSH_LABEL},
    {"push-tenant", required_argument, NULL, OPTION_PUSH_TENANT},
    {"push-auth", required_argument, NULL, OPTION_PUSH_AUTH},
    {"push-ca", required_argument, NULL, OPTION_PUSH_CA},
    {"push-cert", required_argument, NULL, OPTION_PUSH_CERT},
    {"help", no_argument, NULL, 'h'},
    {0},
};

struct agent {
    struct sampling sampling;
    struct destination destination;
    const char *folder;
    uint64_t every_ns;
    uint64_t keep;

    struct archive archive;
    struct pusher pusher;
    struct run run;
    bool cannot_write;
};

static void agent_deinit(struct agent *agent)
{
    run_deinit(&agent->run);
    archive_close(&agent->archive);
    destination_deinit(&agent->destination);
    sampling_deinit(&agent->sampling);
}

static bool take_every(struct agent *agent, struct error *err)
{
    if (!parse_duration(optarg, &agent->every_ns, err))
        return fail_within(err, "--every");
    return (agent->every_ns >= NS_PER_S && agent->every_ns <= MAX_EVERY_NS) ||
           fail(err, "--every must be from 1s to 1h, not %s", optarg);
}

static const char **text_option(struct agent *agent, int option)
{
    switch (option) {
    case OPTION_DIR:
        return &agent->folder;
    case OPTION_PUSH:
        return &agent->destination.url;
    case OPTION_SERVICE:
        return &agent->destination.service;
    case OPTION_PUSH_TENANT:
        return &agent->destination.tenant;
    case OPTION_PUSH_AUTH:
        return &agent->destination.credentials_path;
    case OPTION_PUSH_CA:
        return &agent->destination.ca_path;
    case OPTION_PUSH_CERT:
        return &agent->destination.certificate_path;
    default:
        return NULL;
    }
}

static bool take_option(struct agent *agent, int option, struct error *err)
{
    const char **text = text_option(agent, option);
    if (text) {
        *text = optarg;
        return true;
    }
    switch (option) {
    case OPTION_EVERY:
        return take_every(agent, err);
    case OPTION_KEEP:
        return parse_size(optarg, &agent->keep, err) || fail_within(err, "--keep");
    case OPTION_STORE:
        return destination_set_protocol(&agent->destination, optarg, err);
    case OPTION_PUSH_LABEL:
        return destination_add_label(&agent->destination, optarg, err);
    default:
        return sampling_take_option(&agent->sampling, option, optarg, err);
    }
}

/* A disk may be full for a while, so failing to write ends nothing. */
static bool append(struct agent *agent, struct profile *profile)
{
    struct error err;
    bool written = archive_append(&agent->archive, profile, &err);
    if (!written && !agent->cannot_write)
        message("%s. Sampling goes on, but an interval that ends meanwhile is lost", err.message);
    if (written && agent->cannot_write)
        message("writing to %s again", agent->folder);
    agent->cannot_write = !written;
    return written;
}

static void flush(struct agent *agent)
{
    struct run *run = &agent->run;
    bool restart = agent->archive.writer && profile_table_bytes(&run->profile) > MAX_TABLE_BYTES;
    if (!restart && !run->profile.samples.count && !agent->cannot_write)
        return;
    if (restart)
        recorder_release_tables(run->recorder);
    recorder_update_totals(run->recorder);
    append(agent, &run->profile);
    if (restart)
        profile_restart_tables(&run->profile);
}

/* Intervals end at whole multiples of their length, so that 14:00 is a boundary on every host. */
static uint64_t next_boundary(uint64_t every_ns)
{
    uint64_t left = every_ns - clock_ns(CLOCK_REALTIME) % every_ns;
    /* A clock that is being slewed may have woken us just before the last one. */
    return monotonic_ns() + left + (left < every_ns / 100 ? every_ns : 0);
}

/* False once the run is over. */
static bool record_interval(struct agent *agent)
{
    uint64_t end = next_boundary(agent->every_ns);
    for (uint64_t now, flushed = monotonic_ns(); (now = monotonic_ns()) < end;) {
        if (now - flushed >= FLUSH_EVERY_NS - STEP_NS) {
            flush(agent);
            flushed = now;
        }
        if (!run_until(&agent->run, now + STEP_NS < end ? now + STEP_NS : end))
            return false;
    }
    return true;
}

static bool record_intervals(struct agent *agent, struct error *err)
{
    while (record_interval(agent)) {
        struct profile finished;
        recorder_next_profile(agent->run.recorder, &finished);
        append(agent, &finished);
        archive_end_interval(&agent->archive);
        profile_deinit(&finished);
        malloc_trim(0);
        if (!pusher_announce(&agent->pusher, archive_last_id(&agent->archive), err))
            return false;
    }
    run_finish(&agent->run);
    return append(agent, &agent->run.profile) || fail(err, "the last interval is not complete");
}

static bool serve(struct agent *agent, struct error *err)
{
    if (!archive_open(&agent->archive, agent->folder, agent->keep, err) ||
        (agent->destination.url &&
         !pusher_start(&agent->pusher, &agent->archive, &agent->destination, err)) ||
        !run_start(&agent->run, 0, err))
        return false;
    /* A folder that cannot be written for want of room may soon be. Anything else is a mistake. */
    recorder_update_totals(agent->run.recorder);
    if (!archive_append(&agent->archive, &agent->run.profile, err) && err->code != ENOSPC &&
        err->code != EDQUOT)
        return false;
    message("writing a profile to %s every %s", agent->folder,
            format_duration(agent->every_ns).text);
    return record_intervals(agent, err);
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
    for (int option; (option = next_option(argc, argv, flags, help, true)) != -1;) {
        if (!take_option(&agent, option, &err))
            return usage_error(argv[0], "%s", err.message);
    }
    sampling->all |= !sampling->pids.count && !sampling->cgroup && optind == argc;
    if (!sampling_complete(sampling, argv + optind, &err) ||
        !destination_complete(&agent.destination, &err))
        return usage_error(argv[0], "%s", err.message);

    run_init(&agent.run, sampling);
    bool succeeded = serve(&agent, &err);
    if (!succeeded)
        command_failed(&err);
    pusher_stop(&agent.pusher);
    return run_exit_status(&agent.run, succeeded);
}
