/* What the fuzzers of ELF files share. */
#pragma once

#include "elf/file.h"
#include "fuzz.h"

/*
 * Moving one byte would break every offset in the file. So most mutations stay within one section,
 * or within the headers, and keep its size. libFuzzer calls this in any fuzzer that links it.
 */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* NULL if the bytes are not an ELF file. */
struct elf_file *fuzz_open_elf(const uint8_t *data, size_t size);

/* Looks up the files, lines and inlined functions of addresses all over the file's code. */
void fuzz_source(struct elf_file *file, struct elf_file *shared);

/* Resolves a layout, and aborts if it would send a reader outside a struct. */
struct layout_sources;
void fuzz_layout(const struct layout_sources *sources);
