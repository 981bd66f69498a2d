/* Finds the main Ractor's collector in Ruby 4.1, by the types that the layout gives for it. */
#pragma once

#include "ruby/ruby.h"

/*
 * For a VM that has passed the self-check. `only_ractor` is the address of ruby_single_main_ractor,
 * or zero. If the collector is not as expected, `vm->walker.gc` stays zero.
 */
void ruby_locate_ractor_gc(struct ruby_vm *vm, const struct memory *memory, uint64_t only_ractor);
