/* Finds out which of the followed processes are Ruby, and has them sampled as soon as they can be.
 */
#pragma once

#include "process/ruby_mappings.h"
#include "ruby/binary.h"

struct examiner {
    struct process_table *table;
    uint64_t period_ns;
    struct btf *given_btf;
    struct ruby_binaries binaries;
    struct ruby_mappings ruby_mappings;
    bool expects_start; /* a Ruby may be about to run its first line */
};

/* `btf_path` may be NULL. Call examiner_deinit() after a failure too. */
bool examiner_init(struct examiner *examiner, struct process_table *table, uint64_t period_ns,
                   const char *btf_path, struct error *err);
void examiner_deinit(struct examiner *examiner);

/* Any process mapped code, which may be Ruby's. A NULL `mapping` means that such events were lost.
 */
void examiner_take_mapping(struct examiner *examiner, pid_t pid, const struct mapping *mapping);

/* Keeps a sample that was taken while its process was not known to be Ruby. */
void examiner_take_sample(struct followed_process *process, const struct sample_record *sample);

/*
 * ruby_find_image(), with the descriptors that it needs. Unless it is to `wait`, the binary may
 * still be having its layout read.
 */
bool examiner_find_image(struct examiner *examiner, pid_t pid, bool wait, struct ruby_image *image,
                         struct error *err);

/* Reads the layout of a process that is about to be followed, which can be slow. */
void examiner_prepare(struct examiner *examiner, pid_t pid);

/* Examines one now. False if that leaves it in PROCESS_REFUSED, for the reason in `err`. */
bool examine(struct examiner *examiner, struct followed_process *process, struct error *err);

/* Ends a step: examines those that wait for it, and tells the user of any that it refuses. */
void examiner_step(struct examiner *examiner);

/* Makes a note if a Ruby, or what may have been one, went unseen from `since_ns` until now. */
void examiner_note_if_late(const struct examiner *examiner, uint64_t since_ns);

/* A frame of this Ruby could not be named. If that shows its layout to be wrong, it is refused. */
void examine_after_naming_failure(struct followed_process *process);

/* Hands over the early samples of Rubies that never finished starting. */
void examiner_finish(struct examiner *examiner);
