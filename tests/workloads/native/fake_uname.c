/* Preloaded, this gives the kernel the release and version in FAKE_RELEASE and FAKE_VERSION. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *name)
{
    int result = (int)syscall(SYS_uname, name);
    const char *release = getenv("FAKE_RELEASE"), *version = getenv("FAKE_VERSION");
    if (release)
        snprintf(name->release, sizeof(name->release), "%s", release);
    if (version)
        snprintf(name->version, sizeof(name->version), "%s", version);
    return result;
}
