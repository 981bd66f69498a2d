/* pprof for a store, which may have no use for the labels of samples. */
#pragma once

#include "analysis/view.h"
#include "base/buffer.h"

/* Appends the gzipped profile to `gzip`, and returns its size before compression. */
size_t pprof_encode(const struct view *view, bool with_labels, byte_buffer *gzip);
