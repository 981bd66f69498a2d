/* Parses a place, such as `self.@job["class"]`, into the steps that the walkers follow. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"
#include "context_rules.h"

/* The longest name of a key or a variable. */
#define PLACE_MAX_NAME 63

/* With the step that ends it, and a few alternatives, a place still fits a rule. */
#define PLACE_MAX_STEPS 16

typedef VEC(struct step) step_list;

/* The name_hash() of some bytes. */
uint64_t place_name_hash(const char *name, size_t length);

/* A step that seeks a name. */
struct step place_step(enum step_kind kind, const char *name, size_t length);

/* Adds to `steps`. The place begins in a marker's frame, or else with a fiber-local variable. */
bool place_parse(const char *text, bool in_frame, step_list *steps, struct error *err);
