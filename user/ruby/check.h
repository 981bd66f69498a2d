/* The self-check: follows the layout through a live process, to things whose values are known. */
#pragma once

#include "ruby/method.h"

/* A core class, and the C variable that holds it. */
struct known_class {
    const char *name;
    uint64_t variable;
};

/*
 * Fails if stacks or names would be wrong. Otherwise it completes `vm`: members of rb_vm_t that a
 * patch release has moved are corrected, and a lesser feature that fails is turned off. One of the
 * `classes` passing is enough, since a program may have prepended to another.
 */
bool ruby_check(struct ruby_vm *vm, const struct memory *memory, const struct known_class *classes,
                size_t class_count, struct error *err);

/* The part of that which tries names and lines on the main thread's first frame, if it has one. */
bool ruby_check_frames(const struct ruby_vm *vm, const struct memory *memory, struct error *err);

/* Whether what was read for a frame of Ruby code makes sense. Its pc must be one that was saved. */
bool ruby_frame_fits(const struct ruby *ruby, const struct raw_frame *frame,
                     const struct ruby_method *method);
