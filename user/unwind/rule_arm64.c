#include "unwind/rule.h"

#include "arch_unwind.h"

#define WORD 8

const uint64_t rule_entry_point_size = 80;
const uint64_t rule_plt_header_size = 32;

/* `division` is an offset from the CFA. */
static uint32_t divided_rule(const struct cfi_state *state, uint32_t kind, uint32_t frame_slot,
                             int64_t division)
{
    if (division > 0 || division < -state->cfa_offset || division % WORD != 0)
        return 0;
    return unwind_rule(kind, state->cfa_register == UNWIND_DWARF_FRAME_POINTER, frame_slot,
                       (uint64_t)(state->cfa_offset + division) / WORD, (uint64_t)-division / WORD);
}

/* A frame pointer that was saved out of reach keeps a stale value, which few callers depend on. */
static uint32_t frame_slot_of(struct cfi_place place, int64_t save_end)
{
    uint64_t above = (uint64_t)place.offset - (uint64_t)save_end;
    if (place.kind != CFI_AT_OFFSET || above % WORD != 0)
        return 0;
    if (above == (uint64_t)-WORD * UNWIND_SAVE_WORDS)
        return UNWIND_SLOT_RECORD;
    return above / WORD <= UNWIND_MAX_SLOT - UNWIND_SLOT_ABOVE
               ? UNWIND_SLOT_ABOVE + (uint32_t)(above / WORD)
               : 0;
}

/*
 * libffi's ffi_call_SYSV has its record at the CFA, in memory that its caller got by alloca. Such a
 * caller goes by x29, so it does not matter that the rule leaves the stack pointer past the record.
 */
static uint32_t borrowed_record_rule(const struct cfi_state *state)
{
    struct cfi_place frame = state->frame_pointer;
    if (state->cfa_register != UNWIND_DWARF_FRAME_POINTER || state->cfa_offset != 0 ||
        frame.kind != CFI_AT_OFFSET || frame.offset != 0 || state->return_address.offset != WORD)
        return 0;
    return unwind_rule(UNWIND_REGISTER, true, UNWIND_SLOT_RECORD, UNWIND_SAVE_WORDS, 0);
}

uint32_t rule_for_state(const struct cfi_state *state)
{
    struct cfi_place link = state->return_address, frame = state->frame_pointer;
    if (link.kind == CFI_UNDEFINED)
        return UNWIND_ROOT;
    if (state->cfa_expression.data || state->cfa_offset < 0 || state->cfa_offset % WORD != 0 ||
        (state->cfa_register != UNWIND_DWARF_SP &&
         state->cfa_register != UNWIND_DWARF_FRAME_POINTER))
        return 0;
    if (link.kind == CFI_UNCHANGED)
        return frame.kind == CFI_AT_OFFSET
                   ? divided_rule(state, UNWIND_LEAF, UNWIND_SLOT_RECORD, frame.offset)
                   : divided_rule(state, UNWIND_LEAF, 0, 0);
    if (link.kind == CFI_IN_SPARE && frame.kind == CFI_UNCHANGED)
        return divided_rule(state, UNWIND_LEAF, UNWIND_SLOT_LINK_IN_SPARE, 0);
    if (link.kind != CFI_AT_OFFSET)
        return 0;
    if (link.offset >= 0)
        return borrowed_record_rule(state);
    int64_t save_end = link.offset + WORD;
    return divided_rule(state, UNWIND_REGISTER, frame_slot_of(frame, save_end), save_end);
}

uint32_t rule_at_entry(int pushed)
{
    return unwind_rule(UNWIND_LEAF, false, 0, (uint64_t)pushed, 0);
}

bool rule_is_plt(const struct cfi_state *state, uint64_t *pushed_at)
{
    (void)state;
    *pushed_at = 0;
    return false;
}

uint64_t rule_plt_pushed_at(const struct elf_file *file)
{
    (void)file;
    return 0;
}
