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

static bool take_every(void *settings, char *value, struct error *err)
{
    struct agent *agent = settings;
    if (!parse_duration(value, &agent->every_ns, err))
        return fail_within(err, "--every");
    return (agent->every_ns >= NS_PER_S && agent->every_ns <= MAX_EVERY_NS) ||
           fail(err, "--every must be from 1s to 1h, not %s", value);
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
    {0, "push", "URL", "also send each interval to this store, as pprof",
     SETS_TEXT(struct destination, url)},
    {0, "store", "NAME", "its protocol: pyroscope (the default) or parca", CALLS(take_store)},
    {0, "service", "NAME", "one name for all (each process's systemd unit, or program)",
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
    OPTION_GROUP(sampling_options, struct agent, sampling),
    {0, "dir", "DIR", "where the profiles go (" DEFAULT_FOLDER ")",
     SETS_TEXT(struct agent, folder)},
    {0, "every", "TIME", "the length of an interval, from 1s to 1h (1m)", CALLS(take_every)},
    {0, "keep", "SIZE", "delete the oldest intervals beyond 500M, 2G or the like (1G)",
     SETS_SIZE(struct agent, keep)},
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
    char **operands = options_parse(options, &agent, argc, argv, OPERANDS_LAST);
    sampling->all |= !sampling->pids.count && !sampling->cgroup && !*operands;
    if (!sampling_complete(sampling, operands, &err) ||
        !destination_complete(&agent.destination, &err))
        return usage_error(argv[0], "%s", err.message);

    run_init(&agent.run, sampling);
    bool succeeded = serve(&agent, &err);
    if (!succeeded)
        command_failed(&err);
    pusher_stop(&agent.pusher);
    return run_exit_status(&agent.run, succeeded);
}
