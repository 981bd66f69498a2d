/* Finds the VM in a live process, and checks the layout against it. */
#pragma once

#include "ruby/binary.h"
#include "ruby/ruby.h"

enum attach_outcome {
    ATTACH_DONE,
    ATTACH_TOO_EARLY, /* the VM is still starting, or the process has gone */
    ATTACH_TOO_LATE,  /* it has ended, and its process has not */
    ATTACH_REFUSED,   /* its stacks would be wrong; `err` says why */
};

/* False while the VM is still starting. It needs no layout. */
bool ruby_has_started(const struct ruby_image *image, const struct memory *memory);

/*
 * Even when it is done, a lesser feature may have failed its check: see ruby_vm_shortcomings().
 */
enum attach_outcome ruby_attach(struct ruby_vm *vm, const struct ruby_image *image,
                                const struct memory *memory, struct error *err);

/* For one who cannot wait for the VM: any other outcome than ATTACH_DONE is a failure. */
bool ruby_attach_now(struct ruby_vm *vm, const struct ruby_image *image,
                     const struct memory *memory, struct error *err);

/* For when a frame could not be named: fails if the layout is to blame, not a race. */
bool ruby_recheck(const struct ruby_vm *vm, const struct memory *memory, struct error *err);

/* Calls `report` with a sentence for each feature that had to be turned off. */
void ruby_vm_shortcomings(const struct ruby_vm *vm, void (*report)(void *context, const char *text),
                          void *context);
