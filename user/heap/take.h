/* Takes the census of a VM's heap, while it runs on. */
#pragma once

#include "base/error.h"
#include "heap/census.h"
#include "ruby/ruby.h"

struct census_options {
    uint64_t c_variable;   /* the address of any of Ruby's */
    uint64_t memory_bytes; /* that the process has in use, which bounds how much is read of it */
    uint32_t patience_ms;  /* how long to wait for a compaction to end, before trying again */
    bool no_holders;
};

/* Whatever it returns, call census_deinit(). */
bool census_take(struct census *census, const struct ruby *ruby,
                 const struct census_options *options, struct error *err);
