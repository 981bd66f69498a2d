/* The argument of --btf: raw BTF, or an ELF file that holds it. */
#include "elf_input.h"
#include "layout/layout.h"

#include <bpf/btf.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    AUTO_CLOSE int fd = fuzz_file(data, size);
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    struct btf *btf = layout_read_btf(path, &err);
    if (btf)
        fuzz_layout(&(struct layout_sources){.given = btf});
    btf__free(btf);
    return 0;
}
