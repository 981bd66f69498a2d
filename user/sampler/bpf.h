/* The back end in the kernel: the BPF programs, their maps and the timers that run them. */
#pragma once

#include "sampler/sampler.h"

/* Opening it loads the programs. Nothing is pinned. */
struct sampler *bpf_sampler_create(void);
