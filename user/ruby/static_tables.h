/*
 * The VM's tables of global variables, and of the instance variables of Strings, Threads and the
 * like. No symbol or tiny function leads to them, so they are recognised among Ruby's C variables.
 */
#pragma once

#include "ruby/object_reader.h"

/* The address of the C variable rb_global_tbl, or zero. `nearby` is that of any other of Ruby's. */
uint64_t ruby_find_globals(const struct ruby *ruby, uint64_t nearby);

/* A reference's value is an object, or else the address of a C variable that holds one. */
void ruby_refer_to_globals(struct object_reader *reader, uint64_t globals);

/* Fills the reader's `generic_ivars`, which stays empty if no object is found to have any. */
void ruby_read_generic_ivars(struct object_reader *reader, uint64_t globals);
