/* Reads Ruby's plain objects. Whatever cannot be read, or is of another type, gives zero. */
#pragma once

#include "cruby.h"
#include "ruby/ruby.h"

/* A longer name or path is cut. */
#define RUBY_MAX_TEXT 4096

/* A member, of at most 8 bytes, of the struct at `address`. */
uint64_t ruby_member(const struct ruby *ruby, uint64_t address, enum member_id id);

/* Zero for nil, numbers and other immediate values. */
uint64_t ruby_object_flags(const struct ruby *ruby, uint64_t value);

static inline bool ruby_is_imemo(const struct ruby *ruby, uint64_t value, uint64_t kind)
{
    return (ruby_object_flags(ruby, value) & CRUBY_IMEMO_MASK) == kind;
}

/* The bytes of a String up to its first NUL, to free(). */
char *ruby_string(const struct ruby *ruby, uint64_t value);

uint64_t ruby_array_item(const struct ruby *ruby, uint64_t array, uint64_t index);

/* An ID's key in the symbol table and in every rb_id_table. */
uint64_t ruby_id_serial(const struct ruby *ruby, uint64_t id);

/* What rb_id2name() gives, to free(). */
char *ruby_id_name(const struct ruby *ruby, uint64_t id);
