#include "proc/usage.h"

#include "base/clock.h"

#define MAX_FILE 65536

/* After the name in /proc/PID/stat, this many fields come before utime and stime. */
#define FIELDS_BEFORE_TIMES 11

static bool read_times(pid_t pid, struct proc_usage *usage)
{
    AUTO_FREE char *stat = proc_read(pid, "stat", MAX_FILE, NULL);
    char *rest = stat ? strrchr(stat, ')') : NULL;
    for (int i = 0; rest && i <= FIELDS_BEFORE_TIMES; i++)
        rest = strchr(rest + 1, ' ');
    if (!rest)
        return false;
    uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    usage->user_ns = strtoull(rest, &rest, 10) * tick_ns;
    usage->system_ns = strtoull(rest, NULL, 10) * tick_ns;
    return true;
}

/* Returns by how much the counts of the tasks have grown since `known` was filled. */
static uint64_t count_switches(struct map *known, const pid_list *tids, const char *field)
{
    struct map fresh = {0};
    uint64_t growth = 0;
    vec_for_each (tid, tids) {
        uint64_t now = (uint64_t)(proc_status_number(*tid, field) + 1);
        uint64_t before = map_get_number(known, (uint64_t)*tid);
        if (now)
            growth += now - (before && before <= now ? before : 1);
        /* A task that could not be read this time must not be counted from zero the next. */
        if (now || before)
            map_put_number(&fresh, (uint64_t)*tid, now ?: before);
    }
    map_deinit(known);
    *known = fresh;
    return growth;
}

void proc_meter_read(struct proc_meter *meter, pid_t pid)
{
    struct proc_usage *usage = &meter->usage;
    if (!read_times(pid, usage))
        return;
    long peak_kilobytes = proc_status_number(proc_live_task(pid), "VmHWM");
    if (peak_kilobytes > 0)
        usage->peak_bytes = (uint64_t)peak_kilobytes * 1024;

    pid_list tids = {0};
    if (proc_list_tasks(pid, &tids)) {
        usage->voluntary_switches +=
            count_switches(&meter->voluntary, &tids, "voluntary_ctxt_switches");
        usage->involuntary_switches +=
            count_switches(&meter->involuntary, &tids, "nonvoluntary_ctxt_switches");
    }
    vec_deinit(&tids);
}

void proc_meter_deinit(struct proc_meter *meter)
{
    map_deinit(&meter->voluntary);
    map_deinit(&meter->involuntary);
}
