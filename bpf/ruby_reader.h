/* For walkers that share one reader. The includer says where a `seam_state` keeps it. */
#pragma once

#include "ruby_object.h"

SEAM_INLINE struct ruby_reader *ruby_reader_of(seam_state state);
