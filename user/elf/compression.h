/* The compressed parts of ELF files. Each result is to free(), and NULL if the bytes are damaged.
 */
#pragma once

#include <elf.h>
#include <stddef.h>

/* In <elf.h> from glibc 2.37 on. */
#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

/*
 * A section with SHF_COMPRESSED, in zlib or zstd. `*size` is that of `bytes`, and then that of the
 * result, which is at most `limit` and has a NUL after its end.
 */
void *decompress_section(const void *bytes, size_t *size, size_t limit);

/* The same for a stream of xz, without the NUL. */
void *decompress_xz(const void *bytes, size_t *size, size_t limit);
