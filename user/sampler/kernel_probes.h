/* Asks the running kernel what it does. It takes CAP_BPF and CAP_PERFMON, and no other privilege.
 */
#pragma once

#include "sampler/hazards.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

extern const struct kernel_probes running_kernel;

enum lockdown {
    LOCKDOWN_UNKNOWN,
    LOCKDOWN_ALLOWS_BPF,
    LOCKDOWN_FORBIDS_BPF,
};

enum lockdown probe_lockdown(void);
