/* What `diff` and `check` share: the runs of each side, their outcome, and where that goes. */
#pragma once

#include "base/output.h"
#include "gate/formats.h"

struct gate_options {
    struct thresholds thresholds;
    size_t limit; /* rows of the table of methods */
    const struct selection *selection;
    const char *path; /* "-" for stdout */
    const struct outcome_format *format;
    struct source_request source; /* of `diff` */
};

/* It must not move. */
struct gate {
    const struct gate_options *options;
    struct series series[SIDE_COUNT];
    struct outcome outcome;
    struct sequential_test own_test, test_of_measures;
    struct output output; /* open it before the work, so that a bad path is found early */
};

/* The options must outlive it. */
void gate_init(struct gate *gate, const struct gate_options *options);
void gate_deinit(struct gate *gate);

/* For runs in pairs: takes an early look if one is due. That may set the outcome's verdicts. */
bool gate_look(struct gate *gate, struct error *err);

/* Takes the last look, unless an early one has decided, and concludes the outcome. */
bool gate_conclude(struct gate *gate, bool paired, struct error *err);

/* Writes the outcome to an output that is open, and finishes that. */
bool gate_write(const struct gate *gate, const struct outcome_format *format, struct output *output,
                struct error *err);

/* All of `rbpf diff`. Each path is a profile, or a folder of runs. */
bool gate_diff(const struct gate_options *options, const char *base, const char *head,
               struct error *err);
