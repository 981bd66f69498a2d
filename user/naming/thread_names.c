#include "naming/thread_names.h"

#include "recorder/state.h"
#include "ruby/threads.h"

/* A program that keeps starting threads gets past this, and then their places are read again. */
#define MAX_BIRTHPLACES 8192

void thread_names_forget(struct thread_names *names)
{
    map_deinit(&names->birthplaces);
}

uint32_t thread_names_of(struct recorder *recorder, struct followed_process *followed,
                         const struct sample_record *record)
{
    if (record->thread_name_length)
        return profile_bytes(recorder->profile, record->thread_name, record->thread_name_length);
    uint64_t proc = record->thread_proc;
    if (record->tid == (uint32_t)followed->pid)
        return profile_string(recorder->profile, "main");
    if (!proc)
        return 0;
    struct map *known = &recorder->thread_names.birthplaces;
    uint64_t key = hash_mix(hash_mix(followed->serial, record->thread), proc);
    uint64_t entry = map_get_number(known, key);
    if (!entry) {
        const struct ruby ruby = {ruby_names_vm(&followed->names),
                                  followed_memory(recorder, followed)};
        AUTO_FREE char *place = ruby_thread_birthplace(&ruby, proc);
        entry = 1ULL + profile_string(recorder->profile, place);
        if (known->count == MAX_BIRTHPLACES)
            map_deinit(known);
        map_put_number(known, key, entry);
    }
    return (uint32_t)(entry - 1);
}
