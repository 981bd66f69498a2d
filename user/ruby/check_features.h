/* The self-checks of thread states and of labels. Either can fail without harm to stacks. */
#pragma once

#include "ruby/ruby.h"

/* `vm` has passed ruby_check(). This completes it, and turns off each feature that fails. */
void ruby_check_features(struct ruby_vm *vm, const struct memory *memory);
