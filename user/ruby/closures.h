/* Lists what running and captured code holds: local variables, blocks, stacks and fiber-locals. */
#pragma once

#include "ruby/object_reader.h"

/* Of an environment that has left the stack. */
void ruby_refer_to_environment(struct object_reader *reader, const struct ruby_object *env);

/* Of the rb_block with which a Proc's or a Binding's struct begins. */
void ruby_refer_to_block(struct object_reader *reader, uint64_t block);

/* Thread#[] and Fiber.[] of an execution context. */
void ruby_refer_to_fiber_locals(struct object_reader *reader, uint64_t ec);

/*
 * The local variables and `self` of each frame of Ruby code, from the outermost. It sets `*iseq` to
 * that of the frame first.
 */
void ruby_refer_to_frames(struct object_reader *reader, uint64_t ec, uint64_t *iseq);

/* All that is on its stack of values, which has no names. */
void ruby_refer_to_stack(struct object_reader *reader, uint64_t ec);

/* The literals of an iseq, its name and its path. */
void ruby_refer_to_literals(struct object_reader *reader, uint64_t iseq);
