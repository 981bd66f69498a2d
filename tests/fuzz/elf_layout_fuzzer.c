/* The layout of Ruby's structs, from an ELF file's DWARF or its .BTF section. */
#include "elf_input.h"
#include "layout/layout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ELF_FILE struct elf_file *file = fuzz_open_elf(data, size);
    if (file)
        fuzz_layout(&(struct layout_sources){.binary = file, .root = -1, .path = "/input"});
    return 0;
}
