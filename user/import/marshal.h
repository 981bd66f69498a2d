/*
 * Ruby's Marshal format, read as plain data: no class is looked up and nothing is run.
 *
 * Symbols become strings, and a Hash's keys their text. An Integer from 2^63 to 2^64 keeps its 64
 * bits, and so reads as negative. A larger one, and an object of any other class, becomes null.
 */
#pragma once

#include "import/document.h"

#define MARSHAL_MAX_SIZE (1U << 30)
#define MARSHAL_MAX_DEPTH 100

/* With each link spelt out, a file may have this many bytes, and so many times its own more. */
#define MARSHAL_FREE_EXPANSION (1U << 20)
#define MARSHAL_MAX_RATIO 100

bool looks_like_marshal(const uint8_t *bytes, size_t size);

/* Sets the document's root from the rest of the input. */
bool marshal_parse(struct document *document, struct input *input);
