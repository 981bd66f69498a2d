#include "cmd/sampling.h"

#include "base/units.h"

#define DEFAULT_RATE 99
#define DEFAULT_COMMAND_RATE 999

static bool take_pids(struct sampling *sampling, const char *value, struct error *err)
{
    AUTO_FREE char *list = xstrdup(value);
    for (char *rest = list; rest;) {
        uint64_t pid;
        if (!parse_number(strsep(&rest, ","), 1, INT32_MAX, &pid, err))
            return fail_within(err, "--pid");
        vec_push(&sampling->pids, (pid_t)pid);
    }
    return true;
}

static bool take_key(struct recorder_options *options, int option, const char *key,
                     struct error *err)
{
    const char *flag = option == OPTION_WHEN ? "--when" : "--label";
    if (!*key || strlen(key) >= LABEL_KEY_SIZE || *key == ':' || strpbrk(key, "=,"))
        return fail(err,
                    "%s takes one key of 1 to %d bytes, such as endpoint for "
                    "Thread.current[:endpoint], not '%s'",
                    flag, LABEL_KEY_SIZE - 1, key);
    if (option == OPTION_WHEN && options->when)
        return fail(err, "--when can be given only once");
    if (option == OPTION_LABEL && options->label_count == ARRAY_SIZE(options->labels))
        return fail(err, "--label can be given at most %zu times", ARRAY_SIZE(options->labels));
    *(option == OPTION_WHEN ? &options->when : &options->labels[options->label_count++]) = key;
    return true;
}

bool sampling_take_option(struct sampling *sampling, int option, const char *value,
                          struct error *err)
{
    uint64_t number;
    switch (option) {
    case 'p':
        return take_pids(sampling, value, err);
    case 'm':
        sampling->recorder.wall = strcmp(value, "wall") == 0;
        return sampling->recorder.wall || strcmp(value, "cpu") == 0 ||
               fail(err, "--mode must be cpu or wall, not '%s'", value);
    case 'r':
        if (!parse_number(value, 1, MAX_RATE, &number, err))
            return fail_within(err, "--rate");
        sampling->recorder.rate = (uint32_t)number;
        break;
    case 'a':
        sampling->all = true;
        break;
    case OPTION_CGROUP:
        sampling->cgroup = value;
        break;
    case OPTION_LABEL:
    case OPTION_WHEN:
        return take_key(&sampling->recorder, option, value, err);
    case OPTION_NO_CHILDREN:
        sampling->recorder.follow_children = false;
        break;
    case OPTION_NO_NATIVE:
        sampling->recorder.native = false;
        break;
    default:
        sampling->recorder.btf_path = value;
    }
    return true;
}

bool sampling_complete(struct sampling *sampling, char **operands, struct error *err)
{
    sampling->command = *operands ? operands : NULL;
    if (sampling->command && sampling->pids.count)
        return fail(err, "give either --pid or a command ('%s'), not both", *operands);
    int targets = sampling->all + !!sampling->cgroup + (sampling->command || sampling->pids.count);
    if (!targets)
        return fail(err, "say what to profile: -p PID, -a, --cgroup PATH or -- COMMAND");
    if (targets > 1)
        return fail(err, "give only one of --pid, --all, --cgroup and a command");
    sampling->recorder.whole_host = sampling->all || sampling->cgroup;
    if (sampling->recorder.whole_host && !sampling->recorder.follow_children)
        return fail(err, "--no-children goes with --pid or a command");
    if (!sampling->recorder.rate)
        sampling->recorder.rate = sampling->command ? DEFAULT_COMMAND_RATE : DEFAULT_RATE;
    return true;
}

bool sampling_pids_exist(const struct sampling *sampling, struct error *err)
{
    vec_for_each (pid, &sampling->pids) {
        long process = proc_status_number(*pid, "Tgid");
        if (process < 0)
            return fail(err, "there is no process %d. Look for its pid with `pgrep -a ruby`", *pid);
        if (process != *pid)
            return fail(err, "%d is a thread of process %ld. Use -p %ld", *pid, process, process);
    }
    return true;
}

void sampling_deinit(struct sampling *sampling)
{
    vec_deinit(&sampling->pids);
}
