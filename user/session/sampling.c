#include "session/sampling.h"

#include <errno.h>

#define DEFAULT_RATE 99
#define DEFAULT_COMMAND_RATE 999
#define DEFAULT_MEMORY_RATE 50
#define DEFAULT_COMMAND_MEMORY_RATE 200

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
    struct recorder_options *recorder = &sampling->recorder;
    recorder->attaches = sampling->pids.count;
    if (recorder->with_allocations && recorder->mode == MODE_FAULTS)
        return fail(err, "--alloc goes with --mode cpu or wall");
    if (recorder->gauge && mode_is_of_memory(recorder->mode))
        return fail(err, "--gauge goes with --mode cpu or wall");
    if (recorder->with_queries && mode_is_of_memory(recorder->mode))
        return fail(err, "--queries goes with --mode cpu or wall");
    /* Every allocation has the same innermost native frames. */
    recorder->native &= recorder->mode != MODE_ALLOC;
    uint32_t time_rate = sampling->command ? DEFAULT_COMMAND_RATE : DEFAULT_RATE;
    uint32_t memory_rate = sampling->command ? DEFAULT_COMMAND_MEMORY_RATE : DEFAULT_MEMORY_RATE;
    if (!recorder->rate)
        recorder->rate = mode_is_of_memory(recorder->mode) ? memory_rate : time_rate;
    recorder->allocation_rate = recorder->mode == MODE_ALLOC ? recorder->rate : memory_rate;
    return true;
}

bool sampling_pids_exist(const struct sampling *sampling, struct error *err)
{
    vec_for_each (pid, &sampling->pids) {
        long process = proc_status_number(*pid, "Tgid");
        if (process < 0 && errno != ENOENT && errno != ESRCH)
            return proc_fail(err, *pid, "status");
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
