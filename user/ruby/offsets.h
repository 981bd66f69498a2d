/* Puts the offsets that the walkers need into their compact form. */
#pragma once

#include "layout/layout.h"
#include "vm.h"

/* Sets every offset in `vm`, and no address. Fails if one is beyond what the walkers can read. */
bool walker_offsets_from(const struct layout *layout, struct vm *vm, struct error *err);
