#include "proc/capabilities.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

bool has_capability(unsigned capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(capability)].effective & 1U << capability % 32;
}

const char *capability_missing_for_other_users(void)
{
    if (!has_capability(CAP_SYS_PTRACE))
        return "CAP_SYS_PTRACE";
    if (!has_capability(CAP_DAC_READ_SEARCH) && !has_capability(CAP_DAC_OVERRIDE))
        return "CAP_DAC_READ_SEARCH";
    return NULL;
}

void keep_capabilities(uint64_t kept)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    for (size_t i = 0; i < _LINUX_CAPABILITY_U32S_3; i++) {
        uint32_t set = sets[i].effective & (uint32_t)(kept >> 32 * i);
        sets[i] = (struct __user_cap_data_struct){.effective = set, .permitted = set};
    }
    syscall(SYS_capset, &header, sets);
    /* Otherwise root would get them all back with its next exec. */
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}
