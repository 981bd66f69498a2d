/* Reads classes and modules, whose insides differ in nearly every release. */
#pragma once

#include "ruby/ruby.h"

/*
 * What Ruby 3.4 puts before the name of a method that `owner` defines: "Foo#", "Foo." for Foo's
 * singleton class, or "" if there is no permanent name. To free(); NULL if `owner` is unreadable.
 */
char *ruby_qualifier(const struct ruby *ruby, uint64_t owner);

/* The rb_id_table of a class's own methods. */
uint64_t ruby_class_methods(const struct ruby *ruby, uint64_t class);

/* Whether classes keep their names in instance variables, whose IDs `struct vm` then needs. */
bool ruby_names_are_ivars(const struct layout *layout);

/* The ID of the class's instance variable of that name, or zero. */
uint64_t ruby_class_ivar_id(const struct ruby *ruby, uint64_t class, const char *name);
