#include "sampler/requirements.h"

#include <bpf/btf.h>
#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"
#include "base/time_namespace.h"
#include "proc/capabilities.h"
#include "sampler/kernel_probes.h"

#define OVERRIDE "RBPF_ALLOW_UNSAFE_KERNEL"

static enum requirement_state found(struct error *finding, enum requirement_state state,
                                    const char *text)
{
    fail(finding, "%s", text);
    return state;
}

static enum requirement_state check_capabilities(struct error *finding)
{
    bool bpf = has_capability(CAP_BPF), perfmon = has_capability(CAP_PERFMON);
    if (has_capability(CAP_SYS_ADMIN) || (bpf && perfmon))
        return found(finding, REQUIREMENT_MET, "CAP_BPF and CAP_PERFMON, or CAP_SYS_ADMIN");
    fail(finding, "sampling takes %s. Run rbpf with sudo, or grant %s",
         bpf       ? "CAP_PERFMON"
         : perfmon ? "CAP_BPF"
                   : "CAP_BPF and CAP_PERFMON",
         bpf || perfmon ? "that capability" : "those capabilities");
    return REQUIREMENT_UNMET;
}

static enum requirement_state check_btf(struct error *finding)
{
    if (access(KERNEL_BTF, R_OK) == 0)
        return found(finding, REQUIREMENT_MET, KERNEL_BTF);
    fail_errno(finding, "this kernel offers no BTF: " KERNEL_BTF);
    fail_advise(finding, "Use a kernel built with CONFIG_DEBUG_INFO_BTF, and mount /sys");
    return REQUIREMENT_UNMET;
}

static enum requirement_state check_lockdown(struct error *finding)
{
    enum lockdown lockdown = probe_lockdown();
    if (lockdown == LOCKDOWN_ALLOWS_BPF)
        return found(finding, REQUIREMENT_MET, "does not forbid BPF");
    if (lockdown == LOCKDOWN_UNKNOWN)
        return found(finding, REQUIREMENT_DOUBTFUL,
                     "unknown, as securityfs is not mounted and no BPF program can be loaded");
    return found(finding, REQUIREMENT_UNMET,
                 "the kernel is locked down for confidentiality, which forbids BPF to read its "
                 "memory. Boot with lockdown=integrity");
}

static enum requirement_state check_clock(struct error *finding)
{
    int64_t offset;
    if (!time_namespace_offset(&offset))
        return found(finding, REQUIREMENT_UNMET,
                     "the offset of rbpf's time namespace cannot be read, so times would be "
                     "wrong. If unshare starts rbpf, give it --fork");
    return found(finding, REQUIREMENT_MET,
                 offset ? "corrected for the offset of rbpf's time namespace" : "the kernel's own");
}

struct kernel_bug {
    enum hazard (*assess)(struct kernel_name kernel, const struct kernel_probes *probes);
    const char *cause;
    const char *remedy;
};

static enum requirement_state check_bug(const struct kernel_bug *bug, struct error *finding)
{
    struct utsname system = {0};
    uname(&system);
    enum hazard hazard =
        bug->assess((struct kernel_name){system.release, system.version}, &running_kernel);
    if (hazard == HAZARD_ABSENT)
        return found(finding, REQUIREMENT_MET, "this kernel is not affected");
    if (hazard == HAZARD_FIXED)
        return found(finding, REQUIREMENT_MET, "this kernel has the fix");
    if (hazard == HAZARD_FIXED_BY_VERSION)
        return found(finding, REQUIREMENT_MET, "this kernel has the fix, going by its version");

    fail(finding, "sampling could freeze this host: Linux %s %s a bug by which %s", system.release,
         hazard == HAZARD_PRESENT ? "has" : "could not be tested, and may have", bug->cause);
    if (text_equal(getenv(OVERRIDE), "1")) {
        fail_advise(finding, OVERRIDE " accepts the risk");
        return REQUIREMENT_DOUBTFUL;
    }
    fail_advise(finding, "%s. To take the risk, set " OVERRIDE "=1", bug->remedy);
    return REQUIREMENT_UNMET;
}

static enum requirement_state check_usercopy(struct error *finding)
{
    static const struct kernel_bug bug = {
        usercopy_hazard,
        "hardened usercopy deadlocks when a timer reads a process's memory",
        "Use a kernel with commit d319f344561d (6.1.36, 6.3.10, 6.4), or boot with "
        "hardened_usercopy=off",
    };
    return check_bug(&bug, finding);
}

static enum requirement_state check_ring_lock(struct error *finding)
{
    static const struct kernel_bug bug = {
        ring_lock_hazard,
        "BPF's ring buffer sleeps in an interrupt under PREEMPT_RT (CVE-2024-50138)",
        "Use a kernel with commit 8b62645b09f8 (6.12), or one without PREEMPT_RT",
    };
    return check_bug(&bug, finding);
}

const struct requirement sampler_requirements[] = {
    {"capabilities", check_capabilities},
    {"BTF", check_btf},
    {"lockdown", check_lockdown},
    {"clock", check_clock},
    {"usercopy bug", check_usercopy},
    {"PREEMPT_RT bug", check_ring_lock},
    {0},
};

bool sampler_requirements_met(struct error *err)
{
    for (const struct requirement *each = sampler_requirements; each->name; each++)
        if (each->check(err) == REQUIREMENT_UNMET)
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
