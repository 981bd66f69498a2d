/* Runs the BPF program's walker on the host. The thread is not stopped, so a busy one may tear. */
#pragma once

#include "base/vec.h"
#include "records.h"
#include "ruby/ruby.h"

typedef VEC(struct raw_frame) raw_frames;

/*
 * Replaces the contents of `frames` with the stack of an execution context, from the root on. If
 * `limit` is not zero, only that many control frames are taken.
 */
bool ruby_read_stack(const struct ruby *ruby, uint64_t ec, size_t limit, raw_frames *frames);
