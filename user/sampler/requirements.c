#include "sampler/requirements.h"

#include <bpf/btf.h>
#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "proc/capabilities.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

static bool check_capabilities(struct error *err)
{
    bool bpf = has_capability(CAP_BPF), perfmon = has_capability(CAP_PERFMON);
    if (has_capability(CAP_SYS_ADMIN) || (bpf && perfmon))
        return true;
    return fail(err, "sampling takes %s. Run rbpf with sudo, or grant %s",
                bpf       ? "CAP_PERFMON"
                : perfmon ? "CAP_BPF"
                          : "CAP_BPF and CAP_PERFMON",
                bpf || perfmon ? "that capability" : "those capabilities");
}

static bool check_btf(struct error *err)
{
    if (access(KERNEL_BTF, R_OK) == 0)
        return true;
    fail_errno(err, "this kernel offers no BTF: " KERNEL_BTF);
    return fail_advise(err, "Use a kernel built with CONFIG_DEBUG_INFO_BTF, and mount /sys");
}

/* The file lists the modes, with the current one in brackets. */
static bool check_lockdown(struct error *err)
{
    char modes[128];
    AUTO_FCLOSE FILE *file = fopen("/sys/kernel/security/lockdown", "re");
    if (!file || !fgets(modes, sizeof(modes), file) || !strstr(modes, "[confidentiality]"))
        return true;
    return fail(err, "the kernel is locked down for confidentiality, which forbids BPF to read "
                     "its memory. Boot with lockdown=integrity");
}

const struct requirement sampler_requirements[] = {
    {"capabilities", "CAP_BPF and CAP_PERFMON, or CAP_SYS_ADMIN", check_capabilities},
    {"BTF", KERNEL_BTF, check_btf},
    {"lockdown", "does not forbid BPF", check_lockdown},
    {0},
};

bool sampler_requirements_met(struct error *err)
{
    for (const struct requirement *each = sampler_requirements; each->name; each++)
        if (!each->check(err))
            return false;
    return true;
}

void sampler_raise_memory_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_MEMLOCK, &limit);
    }
}

/*
 * Linux 5.11 began to charge BPF's memory to the cgroup instead. It also brought this helper, which
 * is looked up in BTF because loading a probe would run into the very limit.
 */
static bool memory_limit_applies(struct rlimit *limit)
{
    if (getrlimit(RLIMIT_MEMLOCK, limit) != 0 || limit->rlim_cur == RLIM_INFINITY)
        return false;
    struct btf *kernel = btf__parse_raw(KERNEL_BTF);
    bool applies = kernel && btf__find_by_name(kernel, "bpf_ktime_get_coarse_ns") < 0;
    btf__free(kernel);
    return applies;
}

bool sampler_explain_refusal(struct error *err)
{
    struct rlimit limit;
    if (err->code != EPERM)
        return fail_advise(err,
                           "rbpf needs Linux 5.10 or later; set RBPF_DEBUG=1 to see the reason");
    if (memory_limit_applies(&limit))
        return fail_advise(err,
                           "This kernel counts them as locked memory, of which you may have %llu "
                           "KiB. Raise `ulimit -l`, or grant CAP_SYS_RESOURCE",
                           (unsigned long long)limit.rlim_cur / 1024);
    return fail_advise(err, "CAP_BPF and CAP_PERFMON must be the host's, not a user "
                            "namespace's, and neither seccomp nor lockdown may forbid BPF");
}
