#include "unwind/rule.h"

#include "arch_unwind.h"

#include <dwarf.h>

#define WORD 8
#define BASE_REGISTERS 16

const uint64_t rule_entry_point_size = 48;
const uint64_t rule_plt_header_size = PLT_ENTRY_SIZE;

/* Whether `bytes` is a whole number of words that fits in `bits` bits with its sign. */
static bool fits_in_words(int64_t bytes, int bits)
{
    int64_t limit = (int64_t)WORD << (bits - 1);
    return bytes % WORD == 0 && bytes >= -limit && bytes < limit;
}

/* A register that was saved out of reach keeps a stale value, which few callers depend on. */
static uint32_t slot_of(struct cfi_place place)
{
    if (place.kind != CFI_AT_OFFSET || place.offset % WORD != 0 || place.offset >= -WORD ||
        place.offset < (int64_t)-WORD * UNWIND_MAX_SLOT)
        return 0;
    return (uint32_t)(-place.offset / WORD);
}

static bool take(struct reader *expression, const uint8_t *bytes, size_t size)
{
    if (reader_left(expression) < size ||
        memcmp(expression->data + expression->position, bytes, size) != 0)
        return false;
    expression->position += size;
    return true;
}
#define TAKE(expression, ...) \
    take(expression, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* Hand-written assembly and functions that realign the stack keep their CFA in memory. */
static uint32_t rule_for_expression(const struct cfi_state *state)
{
    struct reader expression = state->cfa_expression;
    uint64_t base = reader_uint(&expression, 1) - DW_OP_breg0;
    int64_t offset = eh_read_signed(&expression);
    uint32_t kind = UNWIND_LOADED;
    if (base == UNWIND_RSP &&
        TAKE(&expression, DW_OP_breg0 + UNWIND_R9, 0, DW_OP_lit8, DW_OP_mul, DW_OP_plus)) {
        kind = UNWIND_INDEXED;
        base = UNWIND_R9;
    }
    if (base >= BASE_REGISTERS || !TAKE(&expression, DW_OP_deref))
        return 0;
    uint64_t addend = TAKE(&expression, DW_OP_plus_uconst) ? reader_varint(&expression) : 0;
    if (expression.failed || reader_left(&expression) || addend % WORD != 0 ||
        addend / WORD >> UNWIND_ADDEND_BITS ||
        !fits_in_words(offset, UNWIND_OFFSET_BITS - UNWIND_ADDEND_BITS))
        return 0;
    uint32_t frame_slot = state->frame_pointer.kind == CFI_AT_FRAME_POINTER
                              ? UNWIND_SLOT_AT_FRAME_POINTER
                              : slot_of(state->frame_pointer);
    int32_t both = (int32_t)(offset / WORD * (1 << UNWIND_ADDEND_BITS)) + (int32_t)(addend / WORD);
    return unwind_rule(kind, (uint32_t)base, both, frame_slot, slot_of(state->spare));
}

uint32_t rule_for_state(const struct cfi_state *state)
{
    if (state->return_address.kind == CFI_UNDEFINED)
        return UNWIND_ROOT;
    if (state->return_address.kind != CFI_AT_OFFSET || state->return_address.offset != -WORD)
        return 0;
    if (state->cfa_expression.data)
        return rule_for_expression(state);
    if (state->cfa_register >= BASE_REGISTERS ||
        !fits_in_words(state->cfa_offset, UNWIND_OFFSET_BITS))
        return 0;
    return unwind_rule(UNWIND_REGISTER, (uint32_t)state->cfa_register,
                       (int32_t)(state->cfa_offset / WORD), slot_of(state->frame_pointer),
                       slot_of(state->spare));
}

uint32_t rule_at_entry(int pushed)
{
    return unwind_rule(UNWIND_REGISTER, UNWIND_RSP, 1 + pushed, 0, 0);
}

bool rule_is_plt(const struct cfi_state *state, uint64_t *pushed_at)
{
    /* rsp + 8 + ((rip & 15) >= pushed_at) << 3 */
    struct reader expression = state->cfa_expression;
    if (!expression.data || !TAKE(&expression, DW_OP_breg0 + UNWIND_RSP, WORD,
                                  DW_OP_breg0 + UNWIND_RIP, 0, DW_OP_lit15, DW_OP_and))
        return false;
    *pushed_at = reader_uint(&expression, 1) - DW_OP_lit0;
    return *pushed_at > 0 && *pushed_at < PLT_ENTRY_SIZE &&
           TAKE(&expression, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus);
}

uint64_t rule_plt_pushed_at(const struct elf_file *file)
{
    /* Beside a second PLT an entry is endbr64, push, jmp; otherwise it is jmp, push, jmp. */
    return elf_file_section(file, ".plt.sec") ? 9 : 11;
}
