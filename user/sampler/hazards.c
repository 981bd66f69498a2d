#include "sampler/hazards.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

/* Unlike the kernel's own macro, this has room for a patch level above 255. */
#define LINUX(major, minor, patch) ((major)*1000000UL + (minor)*1000UL + (patch))

static unsigned long parse_release(const char *text)
{
    char *rest;
    unsigned long major = strtoul(text, &rest, 10);
    unsigned long minor = *rest == '.' ? strtoul(rest + 1, &rest, 10) : 0;
    unsigned long patch = *rest == '.' ? strtoul(rest + 1, &rest, 10) : 0;
    return LINUX(major, minor, patch);
}

/* Debian's releases end in ".0", and its version has the true patch level. */
static unsigned long upstream_release(struct kernel_name kernel)
{
    static const char mark[] = " Debian ";
    const char *debian = strstr(kernel.version, mark);
    unsigned long release = parse_release(kernel.release);
    unsigned long packaged = debian ? parse_release(debian + strlen(mark)) : 0;
    return packaged / 1000 == release / 1000 ? packaged : release;
}

static bool stable_release_fixes_usercopy(unsigned long release)
{
    return (release >= LINUX(6, 1, 36) && release < LINUX(6, 2, 0)) || release >= LINUX(6, 3, 10);
}

enum hazard usercopy_hazard(struct kernel_name kernel, const struct kernel_probes *probes)
{
    unsigned long release = upstream_release(kernel);
    if (release < LINUX(5, 19, 0) || release >= LINUX(6, 4, 0))
        return HAZARD_ABSENT;
    enum lock_use use = probes->user_read();
    if (use != LOCK_UNKNOWN)
        return use == LOCK_SAFE ? HAZARD_FIXED : HAZARD_PRESENT;
    if (!probes->may_harden_usercopy())
        return HAZARD_ABSENT;
    return stable_release_fixes_usercopy(release) ? HAZARD_FIXED_BY_VERSION : HAZARD_POSSIBLE;
}

enum hazard ring_lock_hazard(struct kernel_name kernel, const struct kernel_probes *probes)
{
    if (!strstr(kernel.version, "PREEMPT_RT") || upstream_release(kernel) >= LINUX(6, 12, 0))
        return HAZARD_ABSENT;
    enum lock_use use = probes->ring_lock();
    return use == LOCK_SAFE ? HAZARD_FIXED : use == LOCK_UNSAFE ? HAZARD_PRESENT : HAZARD_POSSIBLE;
}

/* The last setting wins, and what follows "--" is for init. */
bool boot_disables_hardened_usercopy(const char *command_line)
{
    static const char name[] = "hardened_usercopy=";
    AUTO_FREE char *words = xstrdup(command_line);
    bool disabled = false;
    for (char *rest = words, *word; (word = strsep(&rest, " \n")) && !text_equal(word, "--");) {
        if (text_starts_with(word, name)) {
            const char *value = word + strlen(name);
            disabled = text_equal(value, "off") || text_equal(value, "0") || text_equal(value, "n");
        }
    }
    return disabled;
}
