#include "unwind/cfi.h"

#include "arch_unwind.h"

#include <dwarf.h>

/* Each function runs it again, so a long one would make a small file take long. */
#define MAX_COMMON_PROGRAM 256

/* arm64's instructions. */
#define CFA_NEGATE_RA_STATE 0x2d
#define CFA_NEGATE_RA_STATE_WITH_PC 0x2c

static struct cfi_place *place_of(const struct cfi *cfi, struct cfi_state *state, uint64_t number)
{
    if (number == cfi->function->common->return_register)
        return &state->return_address;
    if (number == UNWIND_DWARF_FRAME_POINTER)
        return &state->frame_pointer;
    return number == UNWIND_DWARF_SPARE ? &state->spare : NULL;
}

static int64_t scaled(const struct cfi *cfi, uint64_t factor)
{
    return (int64_t)(factor * (uint64_t)cfi->function->common->data_alignment);
}

static void set_place(struct cfi *cfi, uint64_t number, enum cfi_place_kind kind, uint64_t factor)
{
    struct cfi_place *place = place_of(cfi, &cfi->state, number);
    if (place)
        *place = (struct cfi_place){kind, scaled(cfi, factor)};
}

static void restore_place(struct cfi *cfi, uint64_t number)
{
    struct cfi_place *place = place_of(cfi, &cfi->state, number);
    if (place)
        *place = *place_of(cfi, &cfi->initial, number);
}

static void set_cfa_register(struct cfi *cfi, uint64_t number)
{
    cfi->state.cfa_register = number;
    cfi->state.cfa_expression.data = NULL;
}

static struct reader read_expression(struct reader *program)
{
    return reader_part(program, reader_varint(program));
}

/* GCC says this of the frame pointer in a function that realigns its stack. */
static bool is_frame_pointer(struct reader expression)
{
    return reader_uint(&expression, 1) == DW_OP_breg0 + UNWIND_DWARF_FRAME_POINTER &&
           eh_read_signed(&expression) == 0 && !reader_left(&expression);
}

/* The instructions whose first operand is a register that they describe. False for any other. */
static bool run_register_instruction(struct cfi *cfi, uint8_t opcode)
{
    struct reader *program = &cfi->program;
    uint64_t number = reader_varint(program);
    switch (opcode) {
    case DW_CFA_offset_extended:
        set_place(cfi, number, CFI_AT_OFFSET, reader_varint(program));
        return true;
    case DW_CFA_offset_extended_sf:
        set_place(cfi, number, CFI_AT_OFFSET, (uint64_t)eh_read_signed(program));
        return true;
    case DW_CFA_GNU_negative_offset_extended:
        set_place(cfi, number, CFI_AT_OFFSET, -reader_varint(program));
        return true;
    case DW_CFA_restore_extended:
        restore_place(cfi, number);
        return true;
    case DW_CFA_undefined:
        set_place(cfi, number, CFI_UNDEFINED, 0);
        return true;
    case DW_CFA_same_value:
        set_place(cfi, number, CFI_UNCHANGED, 0);
        return true;
    case DW_CFA_register:
        set_place(cfi, number,
                  reader_varint(program) == UNWIND_DWARF_SPARE ? CFI_IN_SPARE : CFI_ELSEWHERE, 0);
        return true;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        set_place(cfi, number, CFI_ELSEWHERE, reader_varint(program));
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression: {
        bool known = is_frame_pointer(read_expression(program)) && opcode == DW_CFA_expression;
        set_place(cfi, number, known ? CFI_AT_FRAME_POINTER : CFI_ELSEWHERE, 0);
        return true;
    }
    default:
        return false;
    }
}

static bool run_state_instruction(struct cfi *cfi, uint8_t opcode)
{
    struct reader *program = &cfi->program;
    switch (opcode) {
    case DW_CFA_nop:
    /* The walker strips every return address, whether it is signed or not. */
    case CFA_NEGATE_RA_STATE:
    case CFA_NEGATE_RA_STATE_WITH_PC:
        return true;
    case DW_CFA_GNU_args_size:
        reader_varint(program);
        return true;
    case DW_CFA_remember_state:
        if (cfi->remembered_count == CFI_MAX_REMEMBERED)
            return false;
        cfi->remembered[cfi->remembered_count++] = cfi->state;
        return true;
    case DW_CFA_restore_state:
        if (cfi->remembered_count == 0)
            return false;
        cfi->state = cfi->remembered[--cfi->remembered_count];
        return true;
    case DW_CFA_def_cfa:
        set_cfa_register(cfi, reader_varint(program));
        cfi->state.cfa_offset = (int64_t)reader_varint(program);
        return true;
    case DW_CFA_def_cfa_sf:
        set_cfa_register(cfi, reader_varint(program));
        cfi->state.cfa_offset = scaled(cfi, (uint64_t)eh_read_signed(program));
        return true;
    case DW_CFA_def_cfa_register:
        set_cfa_register(cfi, reader_varint(program));
        return true;
    case DW_CFA_def_cfa_offset:
        cfi->state.cfa_offset = (int64_t)reader_varint(program);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        cfi->state.cfa_offset = scaled(cfi, (uint64_t)eh_read_signed(program));
        return true;
    case DW_CFA_def_cfa_expression:
        cfi->state.cfa_expression = read_expression(program);
        return true;
    default:
        return run_register_instruction(cfi, opcode);
    }
}

/* Runs up to the next advance and returns its distance, or 0 at the program's end or a fault. */
static uint64_t run_to_advance(struct cfi *cfi)
{
    struct reader *program = &cfi->program;
    uint64_t distance = 0;
    while (!distance && reader_left(program)) {
        uint8_t opcode = (uint8_t)reader_uint(program, 1);
        uint8_t operand = opcode & 0x3f;
        if (opcode >= DW_CFA_restore)
            restore_place(cfi, operand);
        else if (opcode >= DW_CFA_offset)
            set_place(cfi, operand, CFI_AT_OFFSET, reader_varint(program));
        else if (opcode >= DW_CFA_advance_loc)
            distance = operand;
        else if (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4)
            distance = reader_uint(program, 1U << (opcode - DW_CFA_advance_loc1));
        else if (!run_state_instruction(cfi, opcode))
            program->failed = true;
    }
    return distance * cfi->function->common->code_alignment;
}

void cfi_init(struct cfi *cfi, const struct eh_function *function)
{
    cfi->function = function;
    cfi->state = cfi->initial = (struct cfi_state){0};
    cfi->remembered_count = 0;
    cfi->start = cfi->end = function->start;
    cfi->program = function->common->program;
    if (cfi->program.size > MAX_COMMON_PROGRAM || run_to_advance(cfi))
        cfi->program.failed = true;
    cfi->initial = cfi->state;
    if (!cfi->program.failed)
        cfi->program = function->program;
}

bool cfi_next(struct cfi *cfi)
{
    uint64_t left = cfi->function->start + cfi->function->size - cfi->end;
    if (!left)
        return false;
    uint64_t distance = run_to_advance(cfi);
    cfi->start = cfi->end;
    cfi->end += distance && distance < left ? distance : left;
    return !cfi->program.failed;
}
