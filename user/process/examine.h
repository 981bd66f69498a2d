/* Finds out which of the followed processes are Ruby, and has them sampled as soon as they can be.
 */
#pragma once

#include "process/table.h"
#include "ruby/binary.h"

struct examiner {
    struct ruby_binaries binaries;
    VEC(uint64_t) waiting; /* serials */
    bool hurried;          /* a Ruby may be about to run its first line */
    bool met_ruby;
    size_t profiled_rubies; /* ever, forks aside */
    bool refused_ruby;
};

void examiner_deinit(struct examiner *examiner);

/* Puts a process that is new, or not Ruby so far, on the list of those to examine. */
void examine_again(struct recorder *recorder, struct followed_process *followed);

/* A process mapped a file's code, which may be Ruby's. */
void examine_after_mapping(struct recorder *recorder, struct followed_process *followed);

/* Examines one now. False if that leaves it in PROCESS_REFUSED, for the reason in `err`. */
bool examine(struct recorder *recorder, struct followed_process *followed, struct error *err);

/* Examines those on the list, and tells the user of any that it refuses. */
void examine_waiting(struct recorder *recorder);

/* A frame of this Ruby could not be named. If that shows its layout to be wrong, it is refused. */
void examine_after_naming_failure(struct recorder *recorder, struct followed_process *followed);

/* Keeps a sample of a process that is not known to be Ruby yet. */
void examine_hold_sample(struct recorder *recorder, struct followed_process *followed,
                         const struct sample_record *sample);

/* Records the samples still held of Rubies that never finished starting. */
void examine_finish(struct recorder *recorder);
