/* For walkers that share one reader. The includer says where a `walk_state` keeps it. */
#pragma once

#include "walk/ruby_object.h"

WALK_INLINE struct ruby_reader *ruby_reader_of(walk_state state);
