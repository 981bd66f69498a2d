/* Keeps BPF's unwind tables in step with what each Ruby process has mapped. */
#pragma once

#include "naming/native_stacks.h"
#include "proc/maps.h"

/* A gap among the native frames leaves the Ruby stack whole, so these count only as reasons. */
#define NATIVE_REASONS (REASON_BIT(REASON_NATIVE_TOO_DEEP + 1) - REASON_BIT(REASON_NATIVE_NO_TABLE))

struct mapping_event {
    pid_t pid;
    struct mapping mapping; /* owns its path */
};

/* A sample that waits for the preloader. */
struct pending_sample {
    struct followed_process *followed;
    struct code_map *map; /* its process's, at the time */
    struct sample_record *record;
};

/* All zeroes is one that does nothing, as for --no-native. */
struct native {
    bool enabled;
    struct code code;
    struct native_stacks stacks;
    struct map
        listed; /* the libraries met in /proc since the last batch, by device, inode and path */

    /* News of mappings waits its turn among the records, which tell what a pid was running. */
    VEC(struct mapping_event) events;
    size_t next_event;
    bool events_sorted;
    bool events_lost;

    VEC(struct pending_sample) pending;
    VEC(uint64_t) outdated; /* the serials of processes whose code BPF is to be told anew */
};

void native_init(struct recorder *recorder);

/* Call it while the recorder still has its processes. */
void native_deinit(struct recorder *recorder);

/* Builds the tables for a process that is about to be followed, so that no sample lacks them. */
void native_prepare(struct recorder *recorder, pid_t pid);

/* Reads the mappings of a process whose VM is loaded at `vm_bias`. Returns its space, for BPF. */
uint32_t native_adopt(struct recorder *recorder, struct followed_process *followed,
                      uint64_t vm_bias);
void native_inherit(struct recorder *recorder, struct followed_process *child,
                    const struct followed_process *parent);
void native_forget(struct recorder *recorder, struct followed_process *followed);

/* Takes the sampler's news. A NULL `mapping` means that some was lost. */
void native_take_mapping(struct native *native, pid_t pid, const struct mapping *mapping);

/* Applies the news up to `time`. Call it before taking a record of that time. */
void native_catch_up(struct recorder *recorder, uint64_t time);

/* Tells BPF of what has changed. Call it after each batch of records. */
void native_publish(struct recorder *recorder);

/* Frees the libraries that nothing has used for a while. */
void native_tidy(struct native *native);

/* Whether BPF unwound the sample by what its process really had mapped. */
static inline bool native_is_current(const struct followed_process *followed,
                                     const struct native_sample *sample)
{
    return followed->native.map && followed->native.map->id == sample->space_id;
}

/* Calls native_stacks_weave(), and adds the reason for the stack's first gap to `reasons`. */
bool native_weave(struct recorder *recorder, struct followed_process *followed,
                  const struct native_sample *sample, const ruby_frames *ruby, id_list *frames,
                  unsigned *reasons);

/* Keeps a copy of a sample whose symbols are yet to be read, and gives it to samples_add() later.
 */
void native_defer(struct recorder *recorder, struct followed_process *followed,
                  const struct sample_record *record);

/* Does that now, however long it takes. Call it before the stacks that they name are forgotten. */
void native_settle(struct recorder *recorder);
