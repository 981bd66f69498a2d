/* Names the class of an object, the same way wherever rbpf counts objects. */
#pragma once

#include "ruby/ruby.h"

/*
 * What Object#class gives for an object that begins with these two words; to free(). Whatever is no
 * constant is in parentheses: "(anonymous Struct)", after its nearest named superclass; "(internal
 * Array)" for an object that Ruby code cannot see; "(imemo env)" for the VM's own. NULL if the slot
 * holds no object, or if its class cannot be read.
 */
char *ruby_object_class_name(const struct ruby *ruby, uint64_t flags, uint64_t klass);

/* Two objects have the same name if this is the same for both, unless a class was freed between. */
uint64_t ruby_class_name_key(uint64_t flags, uint64_t klass);

/* The name of a class or module itself, in the same form; to free(), or NULL. */
char *ruby_module_name(const struct ruby *ruby, uint64_t module);

/* The first class from `klass` up that is no singleton class or included module; or zero. */
uint64_t ruby_real_class(const struct ruby *ruby, uint64_t klass);
