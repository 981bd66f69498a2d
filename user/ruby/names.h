/* The methods of one process that have been named, by id. A process shares them with its forks. */
#pragma once

#include "base/map.h"
#include "ruby/method.h"

struct ruby_family;

/* All zeroes is that of a process without a VM. */
struct ruby_names {
    struct ruby_family *family;
    struct map own; /* the family's methods that are known to be this process's too */
    uint64_t epoch; /* the family's, when `own` was last right */

    /* A hash of a moment and a class that then had the family's name for it. */
    uint64_t last_shared;
};

/* Copies `vm`. */
void ruby_names_init(struct ruby_names *names, const struct ruby_vm *vm);
void ruby_names_init_fork(struct ruby_names *names, const struct ruby_names *parent);
void ruby_names_deinit(struct ruby_names *names);

/* About how much memory it takes, with its share of the family's. */
size_t ruby_names_bytes(const struct ruby_names *names);

/* Frees that memory. The family's methods are read again as they are met. */
void ruby_names_forget(struct ruby_names *names);

/* Call it now and then, lest code that was made, run and dropped fill the family. */
void ruby_names_age(struct ruby_names *names, uint64_t now_ns);

const struct ruby_vm *ruby_names_vm(const struct ruby_names *names);

/* Has the CPU fetch what is known of these frames' methods, all at once. */
void ruby_names_prefetch(const struct ruby_names *names, const struct raw_frame *frames,
                         size_t count);

/*
 * The method of a frame, read from `memory` if it is new; or NULL. It is valid until the next call
 * for any process of the family. A class's name is taken not to change within one `now_ns`.
 */
struct ruby_method *ruby_names_find(struct ruby_names *names, const struct memory *memory,
                                    const struct raw_frame *frame, uint64_t now_ns);
