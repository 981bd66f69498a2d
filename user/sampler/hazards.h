/*
 * Two bugs of Linux that let sampling freeze the host, and whether a kernel has them. The decisions
 * are made here from facts alone; kernel_probes.h gathers those from the running kernel.
 */
#pragma once

#include <stdbool.h>

/* As uname() gives them. */
struct kernel_name {
    const char *release; /* "6.1.0-50-amd64" */
    const char *version; /* "#1 SMP PREEMPT_DYNAMIC Debian 6.1.176-1 (2026-07-02)" */
};

enum hazard {
    HAZARD_ABSENT, /* the kernel is not of the kind that had the bug */
    HAZARD_FIXED,
    HAZARD_FIXED_BY_VERSION, /* the kernel could not be asked, but its release has the fix */
    HAZARD_POSSIBLE,         /* it could not be asked, and its release lacks the fix */
    HAZARD_PRESENT,
};

/* What a probe saw of a lock that must not be taken in an interrupt. */
enum lock_use {
    LOCK_UNKNOWN,
    LOCK_SAFE,
    LOCK_UNSAFE,
};

/* Each is called only for a kernel that may have the bug, so that others pay nothing. */
struct kernel_probes {
    enum lock_use (*user_read)(void); /* does bpf_probe_read_user() take vmap_area_lock? */
    bool (*may_harden_usercopy)(void);
    enum lock_use (*ring_lock)(void); /* can the ring buffer's lock sleep on PREEMPT_RT? */
};

/*
 * From Linux 5.19, hardened usercopy takes vmap_area_lock to check a read into vmalloc memory. A
 * timer that interrupts the lock's holder then spins for ever. Commit d319f344561d fixed it in 6.4.
 * Reading into the BPF stack is no way round: the interrupt stack is vmalloc memory too.
 */
enum hazard usercopy_hazard(struct kernel_name kernel, const struct kernel_probes *probes);

/*
 * On PREEMPT_RT a spinlock_t sleeps, and the timers take the ring buffer's in a hard interrupt
 * (CVE-2024-50138). Commit 8b62645b09f8 made it a raw one in 6.12.
 */
enum hazard ring_lock_hazard(struct kernel_name kernel, const struct kernel_probes *probes);

/* Whether a kernel's command line, as in /proc/cmdline, turns hardened usercopy off. */
bool boot_disables_hardened_usercopy(const char *command_line);
