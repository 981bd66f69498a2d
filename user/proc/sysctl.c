#include "proc/sysctl.h"

#include "proc/proc.h"

long kernel_setting(const char *name, long otherwise)
{
    char text[32];
    AUTO_FREE char *path = xasprintf("/proc/sys/kernel/%s", name);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file)
        proc_count_failure(-1);
    return file && fgets(text, sizeof(text), file) ? strtol(text, NULL, 10) : otherwise;
}
