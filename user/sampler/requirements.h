/* What sampling needs of the kernel and of our privileges. */
#pragma once

#include "base/error.h"

enum requirement_state {
    REQUIREMENT_MET,
    REQUIREMENT_DOUBTFUL, /* unknown or overridden, and sampling goes ahead */
    REQUIREMENT_UNMET,
};

struct requirement {
    const char *name;

    /* Whatever the state, `finding` says in words what was found. */
    enum requirement_state (*check)(struct error *finding);
};

/* The last has no name. */
extern const struct requirement sampler_requirements[];

/* Fails with the first thing that is missing, and how to mend it. */
bool sampler_requirements_met(struct error *err);

/* As far as anyone may. libbpf lifts the limit where it matters, but only with CAP_SYS_RESOURCE. */
void sampler_raise_memory_limit(void);

/* Adds the likely remedy to an error from loading the programs. Returns false. */
bool sampler_explain_refusal(struct error *err);
