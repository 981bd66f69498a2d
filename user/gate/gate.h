/* What `diff` and `check` share: the runs, the outcome, and the flags that shape and write it. */
#pragma once

#include "base/output.h"
#include "cmd/reading.h"
#include "gate/outcome.h"

/* Clear of those of cmd/sampling.h and cmd/reading.h, since `check` takes some of each. */
enum {
    GATE_OPTIONS_START = 512,
    OPTION_THRESHOLD = GATE_OPTIONS_START,
    OPTION_OUTCOME_FORMAT,
    OPTION_JUDGED_WHERE,
    OPTION_JUDGED_FOCUS,
    OPTION_JUDGED_IGNORE,
    GATE_OPTIONS_END,
};

// clang-format off
#define GATE_FLAGS \
    {"threshold", required_argument, NULL, OPTION_THRESHOLD}, \
    {"output", required_argument, NULL, 'o'}, \
    {"format", required_argument, NULL, OPTION_OUTCOME_FORMAT}, \
    {"limit", required_argument, NULL, 'n'}, \
    {"where", required_argument, NULL, OPTION_JUDGED_WHERE}, \
    {"focus", required_argument, NULL, OPTION_JUDGED_FOCUS}, \
    {"ignore", required_argument, NULL, OPTION_JUDGED_IGNORE}

#define GATE_HELP \
    "      --threshold PERCENT the least slowdown that counts, of the base's total (5)\n" \
    "  -o, --output FILE       write to FILE, in the format that its suffix names\n" \
    "      --format NAME       text (.txt), markdown (.md), json, junit (.xml), or a\n" \
    "                          differential flame graph as html or svg\n" \
    "  -n, --limit ROWS        the length of the table of methods (20; 0 for all)\n" \
    "      --where KEY=VALUE   count only these samples, as in 'rbpf report'\n" \
    "      --focus PATTERN     count only stacks with a frame that matches\n" \
    "      --ignore PATTERN    count only stacks with no frame that matches\n"
// clang-format on

/* It must not move. */
struct gate {
    struct series series[SIDE_COUNT];
    struct reading reading;
    struct outcome outcome;
    const char *path;
    const struct outcome_format *format;
    struct output output;
};

void gate_init(struct gate *gate);
void gate_deinit(struct gate *gate);

/* Takes one of GATE_FLAGS. Call gate_choose_format() after the last. Failures are of usage.
 */
bool gate_take_option(struct gate *gate, int option, char *value, struct error *err);
bool gate_choose_format(struct gate *gate, struct error *err);

/* Compares the runs as they stand. */
bool gate_compare(struct gate *gate, bool paired, struct error *err);

/* Writes the outcome to an output that is open, and finishes that. */
bool gate_write(const struct gate *gate, const struct outcome_format *format, struct output *output,
                struct error *err);
