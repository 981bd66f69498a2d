/* The recorder's insides, which the files of this folder share. */
#pragma once

#include "codemap/address_spaces.h"
#include "naming/labels.h"
#include "naming/namer.h"
#include "naming/thread_names.h"
#include "process/discovery.h"
#include "process/examine.h"
#include "process/usage.h"
#include "recorder/recorder.h"
#include "sampler/sampler.h"
#include "wall/wall.h"

struct recorder {
    struct recorder_options options;
    struct profile *profile;
    struct sampler *sampler;
    struct btf *given_btf;

    uint64_t period_ns;
    uint64_t start_ns;
    uint64_t now; /* when this step began */
    uint64_t tidied_ns;
    uint64_t events_lost;            /* as far as they have been made up for */
    struct sampler_counters earlier; /* what belongs to the profiles before this one */

    struct process_table processes;
    struct examiner examiner;
    struct host host;
    struct ruby_stacks ruby_stacks;
    struct sample_builder samples;
    struct labeller labeller;
    struct thread_names thread_names;
    struct wall wall;
    struct native native;
};

/* Each speaks to the user at once. A warning also stays in the profile, as a note. */
__attribute__((format(printf, 2, 3))) void recorder_tell(struct recorder *recorder,
                                                         const char *format, ...);
__attribute__((format(printf, 2, 3))) void recorder_warn(struct recorder *recorder,
                                                         const char *format, ...);
