#include "fuzz.h"

#include <sys/mman.h>

#include "../support/profile_bytes.h"
#include "base/alloc.h"
#include "export/export.h"
#include "import/load.h"

int fuzz_file(const void *bytes, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (write(fd, bytes, size) != (ssize_t)size)
        abort();
    return fd;
}

void fuzz_profile(const void *bytes, size_t size)
{
    AUTO_CLOSE int fd = fuzz_file(bytes, size);
    AUTO_FCLOSE FILE *out = fopen("/dev/null", "we");
    if (!out)
        abort();

    struct error err;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    if (import_fd(&profile, fd, "input", &err))
        export_profile(&profile,
                       export_format_by_name(all_formats[size % ARRAY_SIZE(all_formats)], &err),
                       NULL, out, &err);
}
