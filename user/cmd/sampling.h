/* The TARGET and SAMPLING options, which the commands that sample have in common. */
#pragma once

#include "cmd/command.h"
#include "session/sampling.h"

#define MAX_RATE 25000

/* Groups for a command's table. Their settings are a `struct sampling`. */
extern const struct option_row target_options[]; /* includes --btf */
extern const struct option_row mode_options[];
extern const struct option_row time_mode_option[]; /* for a command that shows only time */
extern const struct option_row sampling_options[]; /* includes --sampler */
extern const struct option_row sampler_option[];
extern const struct option_row btf_option[];

/* Takes the value of --pid, for a command with its own row for that. */
bool sampling_take_pids(void *settings, char *value, struct error *err);
