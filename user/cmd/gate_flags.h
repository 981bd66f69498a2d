/* The options that `diff` and `check` have in common. */
#pragma once

#include "cmd/reading.h"
#include "gate/gate.h"

/* All zeroes is one with no flags yet. It must not move. */
struct gate_flags {
    struct gate_options options;
    struct reading reading;
};

/* A group whose settings are a `struct gate_flags`. */
extern const struct option_row gate_flag_rows[];

/* Completes `options` after the last flag. A failure is one of usage. */
bool gate_flags_finish(struct gate_flags *flags, struct error *err);
void gate_flags_deinit(struct gate_flags *flags);
