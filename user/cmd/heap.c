#include "base/units.h"
#include "cmd/sampling.h"
#include "heap/json.h"
#include "heap/load.h"
#include "heap/target.h"
#include "heap/text.h"

struct request {
    struct sampling target;
    struct census_limits limits;
    const char *earlier_path;
    bool no_holders;
    bool as_json;
};

static void request_deinit(struct request *request)
{
    sampling_deinit(&request->target);
}

static bool take_limit(void *limit, char *value, struct error *err)
{
    return parse_number(value, 0, UINT32_MAX, limit, err) || fail_within(err, "--limit");
}

static bool take_holders(void *limit, char *value, struct error *err)
{
    return parse_number(value, 0, MAX_HOLDERS, limit, err) || fail_within(err, "--holders");
}

static const struct option_row options[] = {
    HELP_TEXT(
        "Usage: rbpf heap -p PID [OPTIONS]\n"
        "\n"
        "Counts the objects of a heap by class, and names what holds them. It prints no\n"
        "object's contents, does not stop the process, and needs only permission to read it.\n"
        "\n"),
    {'p', "pid", "PID", "a running Ruby", CALLS_ON(sampling_take_pids, struct request, target)},
    {0, "compare", "FILE", "show what grew since this earlier output of --json",
     SETS_TEXT(struct request, earlier_path)},
    {'n', "limit", "ROWS", "how many classes the text shows (20; 0 for all)",
     CALLS_ON(take_limit, struct request, limits.classes)},
    {0, "holders", "ROWS", "and how many holders of each (3; 0 for the largest 100)",
     CALLS_ON(take_holders, struct request, limits.holders)},
    {0, "no-holders", NULL, "only count, which is faster", SETS_TRUE(struct request, no_holders)},
    {0, "json", NULL, "print JSON", SETS_TRUE(struct request, as_json)},
    OPTION_GROUP(btf_option, struct request, target),
    HELP_TEXT("\n"
              "Examples:\n"
              "  sudo rbpf heap -p 4242\n"
              "  sudo rbpf heap -p 4242 --json > before.json\n"
              "  sudo rbpf heap -p 4242 --compare before.json\n"),
    {0},
};

static bool show(const struct request *request, struct error *err)
{
    const struct sampling *target = &request->target;
    CLEANUP(census_deinit) struct census earlier = {0};
    CLEANUP(census_deinit) struct census census = {0};
    bool compares = request->earlier_path;
    if (!sampling_pids_exist(target, err) ||
        (compares && !census_load(&earlier, request->earlier_path, err)) ||
        !census_of_process(&census, target->pids.items[0], target->recorder.btf_path,
                           request->no_holders, err))
        return false;

    CLEANUP(growth_deinit) struct growth growth = {0};
    if (compares)
        growth_init(&growth, &earlier, &census);
    if (request->as_json)
        census_write_json(&census, compares ? &growth : NULL, stdout);
    else if (compares)
        growth_write_text(&growth, &census, request->limits, stdout);
    else
        census_write_text(&census, request->limits, stdout);
    if (fflush(stdout) != 0 || ferror(stdout))
        return fail_errno(err, "cannot write the census");
    census_warn(&census, compares ? &earlier : NULL);
    return true;
}

int cmd_heap(int argc, char **argv)
{
    CLEANUP(request_deinit)
    struct request request = {.target = SAMPLING_DEFAULTS, .limits = {.classes = 20, .holders = 3}};
    char **operands = options_parse(options, &request, argc, argv, OPERANDS_ANYWHERE);
    if (*operands || request.target.pids.count != 1)
        return usage_error(argv[0], "give one process, as -p PID");
    struct error err;
    return show(&request, &err) ? STATUS_OK : command_failed(&err);
}
