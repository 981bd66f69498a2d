/* The numbers of GC.stat that can be had from outside. */
#pragma once

#include "gc_state.h"
#include "ruby/ruby.h"

/* Completes a `struct vm_gc` whose flags and counts have been found. */
void ruby_locate_gc_counts(struct ruby_vm *vm, const struct memory *memory);

/* Each is false if the collector cannot be read, is counting just now or has been freed. */
bool ruby_read_gc(const struct ruby *ruby, struct gc_reading *reading);

/* `allocator` may be all zeroes, which leaves out up to 1,023 objects a pool from 4.0 on. */
bool ruby_count_allocated(const struct ruby *ruby, const struct allocator *allocator,
                          struct allocated *allocated);

/* GC.stat's total_allocated_objects. */
uint64_t allocated_total(const struct allocated *allocated);

/* Its heap_live_slots, which include garbage that has not been swept; or zero. */
uint64_t ruby_count_live_objects(const struct ruby *ruby);
