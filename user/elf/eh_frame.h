/* The records of .eh_frame: where each function lies, and the program that describes its frame. */
#pragma once

#include "base/reader.h"
#include "elf/file.h"

#define EH_FRAME_MAX_SIZE (64U << 20)

/* A common information entry: what many functions share. */
struct eh_common {
    size_t position;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_register;
    uint8_t address_encoding;
    bool has_augmentation_data;
    bool is_signal_frame;
    struct reader program;
};

struct eh_function {
    uint64_t start;
    uint64_t size;
    const struct eh_common *common; /* valid until the next function is read */
    struct reader program;
};

struct eh_frame {
    struct reader section;
    uint64_t address; /* the section's */
    struct eh_common common;
    bool has_common;
    void *owned;
};

/* How many bytes eh_frame_init() would read. */
uint64_t eh_frame_size(const struct elf_file *file);

/* It comes out empty if the file has no such section, or one above EH_FRAME_MAX_SIZE. */
void eh_frame_init(struct eh_frame *frames, const struct elf_file *file);

/* For a section's bytes, which must outlive `frames`. */
void eh_frame_init_from_bytes(struct eh_frame *frames, const void *bytes, size_t size,
                              uint64_t address);

void eh_frame_deinit(struct eh_frame *frames);

/* Gives each function in turn, in the file's order. Damaged records are passed over. */
bool eh_frame_next(struct eh_frame *frames, struct eh_function *function);

/* Signed LEB128. */
int64_t eh_read_signed(struct reader *reader);
