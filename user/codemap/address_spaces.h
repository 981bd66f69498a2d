/* Keeps the sampler's unwind tables in step with what each Ruby process has mapped. */
#pragma once

#include "codemap/code_map.h"
#include "sampler/sampler.h"

struct address_spaces;

/* The sampler must have native stacks. Release every shared code map before destroying it. */
struct address_spaces *address_spaces_create(struct sampler *sampler);
void address_spaces_destroy(struct address_spaces *spaces);

/* Builds the tables for a process that is about to be followed, so that no sample lacks them. */
void address_spaces_prepare(struct address_spaces *spaces, pid_t pid);

/* Reads the mappings of a Ruby whose VM is loaded at `vm_bias`. Returns its space, for the sampler.
 */
uint32_t address_spaces_add(struct address_spaces *spaces, pid_t pid, uint64_t serial,
                            uint64_t vm_bias);
void address_spaces_fork(struct address_spaces *spaces, pid_t pid, uint64_t serial,
                         uint64_t parent_serial);

/* After its end, a process's map stays as it was until it is removed. Each accepts any serial. */
void address_spaces_end(struct address_spaces *spaces, uint64_t serial);
void address_spaces_remove(struct address_spaces *spaces, uint64_t serial);

/* Takes the sampler's event. A NULL `mapping` means that some were lost. */
void address_spaces_take_mapping(struct address_spaces *spaces, pid_t pid,
                                 const struct mapping *mapping);

/* Applies the events up to `time`. Call it before taking a record of that time. */
void address_spaces_catch_up(struct address_spaces *spaces, uint64_t time);

/* What the process had mapped by then, or NULL; and what all such maps belong to. */
struct code_map *address_spaces_map(const struct address_spaces *spaces, uint64_t serial);
struct code *address_spaces_code(struct address_spaces *spaces);

/* A sample showed that the sampler lacks a table for this process. */
void address_spaces_outdate(struct address_spaces *spaces, uint64_t serial);

/* Tells the sampler of what has changed, after each batch of records. False if its tables are full.
 */
bool address_spaces_publish(struct address_spaces *spaces, uint64_t now);

/* Frees the libraries that nothing has used for a while. */
void address_spaces_free_unused(struct address_spaces *spaces);
