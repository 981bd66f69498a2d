/* Finds out which setjmp a Ruby was built with. No layout says so, and it moves a tag's `prev`. */
#pragma once

#include "ruby/binary.h"
#include "ruby/ruby.h"

/*
 * Corrects `vm->walker.tags` by the main thread's tags. If it has none, as between an embedder's
 * calls, they stay as the layout has them.
 */
void ruby_check_tags(struct ruby_vm *vm, const struct ruby_image *image, pid_t pid,
                     const struct memory *memory);

/*
 * Gives `tags` the form that the chain from `tag` on has, or returns false. Each buffer must lead
 * to the file that holds `code`. `guard` is what glibc's pointer guard would be.
 */
bool tags_fit(struct vm_tags *tags, const struct memory *memory, uint64_t tag, uint64_t code,
              uint64_t guard);
