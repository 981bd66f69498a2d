#include "wall/snapshot.h"
#include "base/text.h"
#include "cmd/sampling.h"
#include "wall/snapshot_json.h"
#include "wall/snapshot_text.h"

struct request {
    struct sampling target;
    bool fibers;
    bool as_json;
};

static void request_deinit(struct request *request)
{
    sampling_deinit(&request->target);
}

static const struct option_row options[] = {
    HELP_TEXT("Usage: rbpf snapshot -p PID [OPTIONS]\n"
              "\n"
              "Prints the name, state, context and stack of every thread, and who holds the GVL.\n"
              "It does not stop the process, and needs only permission to read it.\n"
              "\n"),
    {'p', "pid", "PID", "a running Ruby", CALLS_ON(sampling_take_pids, struct request, target)},
    {0, "fibers", NULL, "show every live fiber too", SETS_TRUE(struct request, fibers)},
    {0, "no-context", NULL, "do not read endpoints, jobs, tests, queries and requires",
     SETS_TRUE(struct request, target.recorder.labels.no_context)},
    {0, "json", NULL, "print JSON", SETS_TRUE(struct request, as_json)},
    OPTION_GROUP(btf_option, struct request, target),
    HELP_TEXT("\n"
              "Examples:\n"
              "  sudo rbpf snapshot -p 4242\n"
              "  sudo rbpf snapshot -p 4242 --fibers --json\n"),
    {0},
};

/* The text says so itself. */
static void hint_at_fibers(const struct snapshot *snapshot)
{
    bool has_scheduler = false;
    vec_for_each (thread, &snapshot->threads)
        has_scheduler |= thread->has_scheduler;
    if (has_scheduler && !snapshot->has_fibers)
        message("a thread has a fiber scheduler: --fibers shows the fibers that wait");
}

static bool show(const struct request *request, struct error *err)
{
    const struct sampling *target = &request->target;
    if (!sampling_pids_exist(target, err))
        return false;
    const struct snapshot_options wanted = {
        .btf_path = target->recorder.btf_path,
        .fibers = request->fibers,
        .no_context = target->recorder.labels.no_context,
    };
    CLEANUP(snapshot_deinit) struct snapshot snapshot;
    if (!snapshot_take(&snapshot, target->pids.items[0], &wanted, err))
        return false;
    vec_for_each (note, &snapshot.profile.notes)
        message("%s", *note);
    if (request->as_json)
        hint_at_fibers(&snapshot);
    (request->as_json ? snapshot_write_json : snapshot_write_text)(&snapshot, stdout);
    return (fflush(stdout) == 0 && !ferror(stdout)) || fail_errno(err, "cannot write the snapshot");
}

int cmd_snapshot(int argc, char **argv)
{
    CLEANUP(request_deinit) struct request request = {.target = SAMPLING_DEFAULTS};
    char **operands = options_parse(options, &request, argc, argv, OPERANDS_ANYWHERE);
    if (*operands || request.target.pids.count != 1)
        return usage_error(argv[0], "give one process, as -p PID");
    struct error err;
    return show(&request, &err) ? STATUS_OK : command_failed(&err);
}
