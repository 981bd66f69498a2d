#include "process/ruby_mappings.h"

#include "base/text.h"

void ruby_mappings_add(struct ruby_mappings *mappings, pid_t pid, const struct mapping *mapping)
{
    mappings->is_incomplete |= !mapping;
    if (!mapping || !mapping->inode)
        return;
    const char *name = basename(mapping->path);
    bool is_executable =
        text_starts_with(name, "ruby") && !name[4 + strspn(name + 4, "0123456789.")];
    if (is_executable || text_starts_with(name, "libruby"))
        vec_push(&mappings->list, (struct ruby_mapping){pid, mapping->time, is_executable});
}

void ruby_mappings_deinit(struct ruby_mappings *mappings)
{
    vec_deinit(&mappings->list);
    mappings->is_incomplete = false;
}

static uint64_t earlier_of(uint64_t first, uint64_t time)
{
    return first && first < time ? first : time;
}

uint64_t ruby_mappings_of_pid(const struct ruby_mappings *mappings, pid_t pid)
{
    uint64_t first = 0;
    vec_for_each (mapping, &mappings->list)
        first = mapping->pid == pid ? earlier_of(first, mapping->time) : first;
    return first;
}

static bool is_of(const struct ruby_mapping *mapping, const struct followed_process *process)
{
    if (mapping->pid != process->pid)
        return false;
    if (!process->began_with_exec && !process->parent && mapping->time <= process->start_time)
        return true; /* it was followed because of this */
    if (mapping->is_executable)
        return process->began_with_exec && mapping->time > process->examination.exec_after_ns &&
               mapping->time <= process->start_time;
    return mapping->time >= process->start_time &&
           (!process->ended_ns || mapping->time < process->end_time);
}

uint64_t ruby_mappings_of_process(const struct ruby_mappings *mappings,
                                  const struct followed_process *process)
{
    uint64_t first = 0;
    vec_for_each (mapping, &mappings->list)
        first = is_of(mapping, process) ? earlier_of(first, mapping->time) : first;
    return first;
}
