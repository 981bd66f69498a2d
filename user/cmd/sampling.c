#include "cmd/sampling.h"

#include "base/text.h"
#include "base/units.h"

bool sampling_take_pids(void *settings, char *value, struct error *err)
{
    struct sampling *sampling = settings;
    AUTO_FREE char *list = xstrdup(value);
    for (char *rest = list; rest;) {
        uint64_t pid;
        if (!parse_number(strsep(&rest, ","), 1, INT32_MAX, &pid, err))
            return fail_within(err, "--pid");
        vec_push(&sampling->pids, (pid_t)pid);
    }
    return true;
}

static bool take_mode(void *settings, char *value, struct error *err)
{
    struct recorder_options *options = settings;
    return mode_by_name(value, &options->mode) ||
           fail(err, "--mode must be cpu, wall, alloc or faults, not '%s'", value);
}

static bool take_time_mode(void *settings, char *value, struct error *err)
{
    struct recorder_options *options = settings;
    if (!mode_by_name(value, &options->mode))
        return fail(err, "--mode must be cpu or wall, not '%s'", value);
    return !mode_is_of_memory(options->mode) ||
           fail(err, "--mode must be cpu or wall here. For %s, use 'rbpf record --mode %s'",
                mode_subject(options->mode), value);
}

static bool take_sampler(void *settings, char *value, struct error *err)
{
    struct recorder_options *options = settings;
    options->polls = text_equal(value, "poll");
    return options->polls || text_equal(value, "bpf") ||
           fail(err, "--sampler must be bpf or poll, not '%s'", value);
}

static bool take_rate(void *settings, char *value, struct error *err)
{
    struct recorder_options *options = settings;
    uint64_t rate;
    if (!parse_number(value, 1, MAX_RATE, &rate, err))
        return fail_within(err, "--rate");
    options->rate = (uint32_t)rate;
    return true;
}

static bool take_max_overhead(void *settings, char *value, struct error *err)
{
    struct recorder_options *options = settings;
    return parse_percent(value, 100, &options->max_overhead, err) ||
           fail_within(err, "--max-overhead");
}

static bool take_label(void *settings, char *key, struct error *err)
{
    struct recorder_options *options = settings;
    if (!label_check(key, err))
        return fail_within(err, "--label");
    if (options->labels.count == ARRAY_SIZE(options->labels.keys))
        return fail(err, "--label can be given at most %zu times",
                    ARRAY_SIZE(options->labels.keys));
    options->labels.keys[options->labels.count++] = key;
    return true;
}

static bool take_when(void *settings, char *key, struct error *err)
{
    struct recorder_options *options = settings;
    if (!label_check_key(key, err))
        return fail_within(err, "--when");
    if (options->labels.when)
        return fail(err, "--when can be given only once");
    options->labels.when = key;
    return true;
}

const struct option_row btf_option[] = {
    {0, "btf", "FILE", "take the layout of Ruby's structs from this BTF",
     SETS_TEXT(struct sampling, recorder.btf_path)},
    {0},
};

const struct option_row target_options[] = {
    {'p', "pid", "PID[,PID...]", "running processes, with their descendants",
     CALLS(sampling_take_pids)},
    {'a', "all", NULL, "every Ruby on the host, and those that start later",
     SETS_TRUE(struct sampling, all)},
    {0, "cgroup", "PATH", "every Ruby in that cgroup or below it",
     SETS_TEXT(struct sampling, cgroup)},
    {0, "no-children", NULL, "leave out the descendants",
     SETS_FALSE(struct sampling, recorder.follow_children)},
    OPTION_ROWS(btf_option),
    {0},
};

const struct option_row mode_options[] = {
    {'m', "mode", "cpu|wall|alloc|faults",
     "count time on a CPU (default), or waiting as well;\n"
     "objects allocated and retained; or memory first touched",
     CALLS_ON(take_mode, struct sampling, recorder)},
    {0, "alloc", NULL, "sample allocations too, beside cpu or wall time",
     SETS_TRUE(struct sampling, recorder.with_allocations)},
    {0},
};

const struct option_row time_mode_option[] = {
    {'m', "mode", "cpu|wall", "count time on a CPU (default), or waiting as well",
     CALLS_ON(take_time_mode, struct sampling, recorder)},
    {0},
};

const struct option_row sampler_option[] = {
    {0, "sampler", "bpf|poll",
     "sample in the kernel (default), or by reading the\n"
     "process, which takes no BPF, and no root for a COMMAND",
     CALLS_ON(take_sampler, struct sampling, recorder)},
    {0},
};

const struct option_row sampling_options[] = {
    OPTION_ROWS(sampler_option),
    {'r', "rate", "HZ",
     "samples a second (99, or 999 for a COMMAND;\n"
     "of memory 50, or 200 for a COMMAND)",
     CALLS_ON(take_rate, struct sampling, recorder)},
    {0, "max-overhead", "PERCENT", "sample less often while rbpf costs more than this (25)",
     CALLS_ON(take_max_overhead, struct sampling, recorder)},
    {0, "label", "KEY",
     "tag samples with Thread.current[:KEY] or Fiber[:KEY]; or\n"
     "NAME=KEY[:field].@ivar, or 'NAME=Worker#perform:self.@id'",
     CALLS_ON(take_label, struct sampling, recorder)},
    {0, "when", "KEY", "record a thread only while it has that key set",
     CALLS_ON(take_when, struct sampling, recorder)},
    {0, "no-context", NULL, "do not read endpoints, jobs, tests, queries and requires",
     SETS_TRUE(struct sampling, recorder.labels.no_context)},
    {0, "no-native", NULL, "record Ruby frames only", SETS_FALSE(struct sampling, recorder.native)},
    {0},
};
