/* Runs a function's call frame information, keeping what the walker's rules can use. */
#pragma once

#include "elf/eh_frame.h"

#define CFI_MAX_REMEMBERED 8

enum cfi_place_kind {
    CFI_UNCHANGED,
    CFI_UNDEFINED,
    CFI_AT_OFFSET, /* from the CFA */
    CFI_AT_FRAME_POINTER,
    CFI_IN_SPARE, /* the register that arch_unwind.h names so */
    CFI_ELSEWHERE,
};

/* Where the caller's value of a register is. */
struct cfi_place {
    enum cfi_place_kind kind;
    int64_t offset;
};

struct cfi_state {
    uint64_t cfa_register;
    int64_t cfa_offset;
    struct reader cfa_expression; /* holds instead of the two above, unless its data is NULL */
    struct cfi_place return_address;
    struct cfi_place frame_pointer;
    struct cfi_place spare;
};

struct cfi {
    /* What holds from `start` to `end`, after cfi_next(). */
    struct cfi_state state;
    uint64_t start;
    uint64_t end;

    const struct eh_function *function;
    struct reader program;
    struct cfi_state initial;
    struct cfi_state remembered[CFI_MAX_REMEMBERED];
    size_t remembered_count;
};

/* `function` must outlive `cfi`. */
void cfi_init(struct cfi *cfi, const struct eh_function *function);

/* Moves on to the next stretch of the function. False at its end, or where the program is bad. */
bool cfi_next(struct cfi *cfi);
