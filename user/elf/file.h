/*
 * An ELF file that nobody vouches for. It is read with pread, never mapped, since its owner could
 * truncate it under us. Opening reads the headers alone, and a file whose section headers are
 * damaged or cut off still opens, with its segments.
 */
#pragma once

#include "base/alloc.h"
#include "base/error.h"

#include <libelf.h>
#include <stdint.h>

/* The most that is read into memory at once, and the most that libelf may be asked to hold. */
#define ELF_MAX_READ (256ULL << 20)
#define ELF_MAX_LIBELF (1ULL << 30)

struct elf_file;

/* Takes over `fd`, even on failure. It must be a regular, 64-bit, little-endian ELF file. */
struct elf_file *elf_file_create(int fd, struct error *err);

/* The same for an image in memory, such as the vDSO. The bytes are copied. */
struct elf_file *elf_file_create_from_bytes(const void *bytes, size_t size, struct error *err);

void elf_file_destroy(struct elf_file *file);

static inline void cleanup_elf_file(struct elf_file **file)
{
    elf_file_destroy(*file);
}
#define AUTO_ELF_FILE CLEANUP(cleanup_elf_file)

const Elf64_Ehdr *elf_file_header(const struct elf_file *file);
uint64_t elf_file_size(const struct elf_file *file);

/*
 * The first reason why something that the file holds or names went unread, as words such as "its
 * DWARF is too large", or NULL. Whatever reads a file and leaves a part out says so here, since the
 * rest is still of use. Any thread may call both. `file` may be NULL, and the text lives as long.
 */
const char *elf_file_problem(const struct elf_file *file);
__attribute__((format(printf, 2, 3))) void elf_file_note_problem(const struct elf_file *file,
                                                                 const char *format, ...);

/* In lowercase hexadecimal, or NULL. It lives as long as the file. */
const char *elf_file_build_id(struct elf_file *file);

/* The text is empty for an id of more than 64 bytes. */
#define ELF_BUILD_ID_TEXT (2 * 64 + 1)
void elf_format_build_id(char text[ELF_BUILD_ID_TEXT], const uint8_t *id, size_t size);

/* The first segment of a type, such as PT_TLS, or NULL. */
const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);

/* The loaded segment whose bytes in the file include `address`, or NULL. */
const Elf64_Phdr *elf_file_segment_at(const struct elf_file *file, uint64_t address);

/* As opposed to a library. */
bool elf_file_is_program(const struct elf_file *file);

/* Each returns NULL if there is no such section, or if it has no bytes in the file. */
const Elf64_Shdr *elf_file_section(const struct elf_file *file, const char *name);
const Elf64_Shdr *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
const Elf64_Shdr *elf_file_section_at_index(const struct elf_file *file, size_t index);

/* All `size` bytes or failure: at a file offset, and at a link-time virtual address. */
bool elf_file_read(const struct elf_file *file, uint64_t offset, void *out, size_t size);
bool elf_file_read_address(const struct elf_file *file, uint64_t address, void *out, size_t size);

/* Each returns a copy to free(), with a NUL after its end, or NULL. A section is decompressed. */
void *elf_file_load(const struct elf_file *file, uint64_t offset, uint64_t size);
void *elf_file_load_section(const struct elf_file *file, const char *name, size_t *size);

/*
 * For a mapping of the file from `offset` on, at `start`: what to add to a link-time address to get
 * the process's. Segments may share a page of the file, so say whether the mapping is `executable`.
 */
bool elf_file_load_bias(const struct elf_file *file, uint64_t start, uint64_t offset,
                        bool executable, uint64_t *bias);

/*
 * libelf's view, for libdw. It belongs to the file and keeps whatever is read through it. NULL if
 * the sections are damaged, or would exceed ELF_MAX_LIBELF once decompressed. Location lists,
 * macros, type units and split DWARF are hidden, as libdw would load them for nothing. So is the
 * path of a dwz file, which libdw would open wherever it led: use elf_find_shared_debug_file() and
 * dwarf_setalt(). Sections in zstd are decompressed already.
 */
Elf *elf_file_libelf(struct elf_file *file);
