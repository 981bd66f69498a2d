/* What a unit's line table would cost, found out before libdw reads all of it into memory. */
#pragma once

#include "elf/dwarf.h"

/* An upper bound in bytes: zero if it has none, and UINT64_MAX if its header makes no sense. */
uint64_t line_table_memory(Dwarf *dwarf, Dwarf_Die *unit);
