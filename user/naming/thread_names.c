#include "naming/thread_names.h"

#include "process/memory.h"
#include "ruby/threads.h"

/* A program that keeps starting threads gets past this, and then their places are read again. */
#define MAX_BIRTHPLACES 8192

void thread_names_forget(struct thread_names *names)
{
    map_deinit(&names->birthplaces);
}

uint32_t thread_names_of(struct thread_names *names, struct followed_process *process,
                         const struct sample_record *record)
{
    struct profile *profile = process->table->profile;
    if (record->thread_name_length)
        return profile_bytes(profile, record->thread_name, record->thread_name_length);
    uint64_t proc = record->thread_proc;
    if (record->tid == (uint32_t)process->pid)
        return profile_string(profile, "main");
    if (!proc)
        return 0;
    struct map *known = &names->birthplaces;
    uint64_t key = hash_mix(hash_mix(process->serial, record->thread), proc);
    uint64_t entry = map_get_number(known, key);
    if (!entry) {
        const struct ruby ruby = followed_ruby(process);
        AUTO_FREE char *place = ruby_thread_birthplace(&ruby, proc);
        entry = 1ULL + profile_string(profile, place);
        if (known->count == MAX_BIRTHPLACES)
            map_deinit(known);
        map_put_number(known, key, entry);
    }
    return (uint32_t)(entry - 1);
}
