#include "sampler/hazards.h"

#include <criterion/criterion.h>

#define PLAIN "#1 SMP PREEMPT_DYNAMIC Tue May  2 12:00:00 UTC 2023"
#define REAL_TIME "#1 SMP PREEMPT_RT Tue May  2 12:00:00 UTC 2023"

static enum lock_use answer;
static bool hardened = true;
static unsigned questions;

static enum lock_use ask_lock(void)
{
    questions++;
    return answer;
}

static bool ask_hardened(void)
{
    questions++;
    return hardened;
}

static const struct kernel_probes probes = {ask_lock, ask_hardened, ask_lock};

static enum hazard usercopy(const char *release, const char *version, enum lock_use seen)
{
    answer = seen;
    return usercopy_hazard((struct kernel_name){release, version}, &probes);
}

static enum hazard ring_lock(const char *release, const char *version, enum lock_use seen)
{
    answer = seen;
    return ring_lock_hazard((struct kernel_name){release, version}, &probes);
}

Test(hazards, kernels_outside_the_range_are_not_probed)
{
    const char *releases[] = {"5.10.0-32-amd64", "5.15.300", "5.18.19", "6.4.0", "6.12.9", "7.1"};
    for (size_t i = 0; i < sizeof(releases) / sizeof(*releases); i++)
        cr_assert_eq(usercopy(releases[i], PLAIN, LOCK_UNSAFE), HAZARD_ABSENT, "%s", releases[i]);
    cr_assert_eq(ring_lock("6.1.20", PLAIN, LOCK_UNSAFE), HAZARD_ABSENT);
    cr_assert_eq(ring_lock("6.12.0", REAL_TIME, LOCK_UNSAFE), HAZARD_ABSENT);
    cr_assert_eq(questions, 0);
}

Test(hazards, what_the_kernel_does_outweighs_its_version)
{
    cr_assert_eq(usercopy("5.19.0-46-generic", PLAIN, LOCK_UNSAFE), HAZARD_PRESENT);
    cr_assert_eq(usercopy("6.2.0-39-generic", PLAIN, LOCK_SAFE), HAZARD_FIXED);
    cr_assert_eq(usercopy("6.1.100", PLAIN, LOCK_UNSAFE), HAZARD_PRESENT);
    cr_assert_eq(usercopy("6.3.13", PLAIN, LOCK_UNSAFE), HAZARD_PRESENT);
}

Test(hazards, the_version_decides_when_the_probe_cannot)
{
    const char *unfixed[] = {"5.19.17",  "6.0.19", "6.1.35", "6.1-rc1",
                             "6.2.0-39", "6.2.40", "6.3.9"};
    for (size_t i = 0; i < sizeof(unfixed) / sizeof(*unfixed); i++)
        cr_assert_eq(usercopy(unfixed[i], PLAIN, LOCK_UNKNOWN), HAZARD_POSSIBLE, "%s", unfixed[i]);
    const char *fixed[] = {"6.1.36", "6.1.300-1.amzn2023.x86_64", "6.3.10"};
    for (size_t i = 0; i < sizeof(fixed) / sizeof(*fixed); i++)
        cr_assert_eq(usercopy(fixed[i], PLAIN, LOCK_UNKNOWN), HAZARD_FIXED_BY_VERSION);
}

Test(hazards, debian_gives_its_patch_level_in_the_version)
{
    cr_assert_eq(usercopy("6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)", LOCK_UNKNOWN),
                 HAZARD_POSSIBLE);
    cr_assert_eq(usercopy("6.1.0-10-amd64", "#1 SMP Debian 6.1.38-2 (2023-07-27)", LOCK_UNKNOWN),
                 HAZARD_FIXED_BY_VERSION);
    cr_assert_eq(usercopy("6.2.16", "#1 SMP Debian 12.4", LOCK_UNKNOWN), HAZARD_POSSIBLE);
}

Test(hazards, a_kernel_without_hardened_usercopy_is_safe)
{
    hardened = false;
    cr_assert_eq(usercopy("6.2.16", PLAIN, LOCK_UNKNOWN), HAZARD_ABSENT);
}

Test(hazards, the_command_line_can_turn_hardening_off)
{
    cr_assert(boot_disables_hardened_usercopy("ro hardened_usercopy=off\n"));
    cr_assert(boot_disables_hardened_usercopy("hardened_usercopy=on hardened_usercopy=0 quiet"));
    cr_assert_not(boot_disables_hardened_usercopy("ro quiet\n"));
    cr_assert_not(boot_disables_hardened_usercopy("hardened_usercopy=off hardened_usercopy=on"));
    cr_assert_not(boot_disables_hardened_usercopy("ro -- hardened_usercopy=off"));
    cr_assert_not(boot_disables_hardened_usercopy("my.hardened_usercopy=off"));
}

Test(hazards, a_real_time_kernel_needs_a_raw_ring_lock)
{
    cr_assert_eq(ring_lock("5.10.0-32-rt-amd64", REAL_TIME, LOCK_UNSAFE), HAZARD_PRESENT);
    cr_assert_eq(ring_lock("6.1.0-50-rt-amd64", REAL_TIME, LOCK_SAFE), HAZARD_FIXED);
    cr_assert_eq(ring_lock("6.11.0-rt7", REAL_TIME, LOCK_UNKNOWN), HAZARD_POSSIBLE);
}
