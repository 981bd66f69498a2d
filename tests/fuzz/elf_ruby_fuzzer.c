/* Telling whether a mapped file is a Ruby, and if so its version, anchors and layout. */
#include "elf_input.h"
#include "ruby/binary.h"

#include <sys/mman.h>
#include <sys/stat.h>

#define PAGE 4096

/* Without root, a mapping's file is opened by its path, so the input needs one. */
static int create_input(const char *path, const uint8_t *data, size_t size)
{
    AUTO_FCLOSE FILE *file = fopen(path, "w+e");
    if (!file || fwrite(data, 1, size, file) != size)
        abort();
    return dup(fileno(file));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *path = xasprintf("%s/mapped", getenv("FUZZ_ROOT") ?: "/nonexistent");
    AUTO_CLOSE int fd = create_input(path, data, size);
    struct stat status;
    void *start = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0);
    if (start == MAP_FAILED || fstat(fd, &status) != 0)
        abort();
    const struct mapping mapping = {.start = (uintptr_t)start,
                                    .end = (uintptr_t)start + PAGE,
                                    .device = status.st_dev,
                                    .inode = status.st_ino,
                                    .path = path};
    CLEANUP(ruby_binaries_deinit) struct ruby_binaries binaries = {0};
    ruby_may_be_in(&binaries, getpid(), &mapping);
    if (binaries.rubies.count + binaries.others.count != 1) /* it was not read */
        abort();
    munmap(start, PAGE);
    unlink(path);
    return 0;
}
