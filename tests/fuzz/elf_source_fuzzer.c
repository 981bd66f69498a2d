/* Files, lines and inlined functions, from an ELF file's own DWARF. */
#include "elf_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ELF_FILE struct elf_file *file = fuzz_open_elf(data, size);
    if (file)
        fuzz_source(file, NULL);
    return 0;
}
