/* What sampling needs of the kernel and of our privileges. */
#pragma once

#include "base/error.h"

struct requirement {
    const char *name;
    const char *met; /* what there is to say when it is */
    bool (*check)(struct error *err);
};

/* The last has no name. */
extern const struct requirement sampler_requirements[];

/* Fails with the first thing that is missing, and how to mend it. */
bool sampler_requirements_met(struct error *err);

/* As far as anyone may. libbpf lifts the limit where it matters, but only with CAP_SYS_RESOURCE. */
void sampler_raise_memory_limit(void);

/* Adds the likely remedy to an error from loading the programs. Returns false. */
bool sampler_explain_refusal(struct error *err);
