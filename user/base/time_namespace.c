#include "base/time_namespace.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"

#define FIRST_TIME_NAMESPACE 0xeffffffa

static bool is_known;
static int64_t offset_ns;

/* A process's timens_offsets are those of its children's namespace, which may not be its own. */
static bool read_offset(const char *process, ino_t namespace)
{
    AUTO_FREE char *link = xasprintf("/proc/%s/ns/time_for_children", process);
    AUTO_FREE char *path = xasprintf("/proc/%s/timens_offsets", process);
    struct stat status;
    if (stat(link, &status) != 0 || status.st_ino != namespace)
        return false;
    /* The first line is "monotonic SECONDS NANOSECONDS". Only the seconds have a sign. */
    char line[128];
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    char *rest = file && fgets(line, sizeof(line), file) ? strchr(line, ' ') : NULL;
    if (!rest)
        return false;
    int64_t seconds = strtoll(rest, &rest, 10);
    offset_ns = seconds * 1000000000 + strtoll(rest, NULL, 10);
    return true;
}

/* On older kernels an exec does not enter the namespace that unshare() made, and the two differ. */
static void find_offset(void)
{
    struct stat own;
    if (stat("/proc/self/ns/time", &own) != 0) {
        is_known = errno == ENOENT;
        return;
    }
    AUTO_FREE char *parent = xasprintf("%d", getppid());
    is_known = own.st_ino == FIRST_TIME_NAMESPACE || read_offset("self", own.st_ino) ||
               read_offset(parent, own.st_ino);
}

bool time_namespace_offset(int64_t *ns)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_offset);
    *ns = offset_ns;
    return is_known;
}
