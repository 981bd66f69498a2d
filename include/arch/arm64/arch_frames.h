/*
 * The frames that no call frame information describes on arm64: those of JIT code, of the vDSO and
 * of hand-written assembly such as OpenSSL's. They are left by their frame records, or by x30.
 */
#pragma once

#include "arch_branch.h"
#include "arch_step.h"

/* In place of a rule: the code is in no file, or its file has no rule for it. */
#define NATIVE_GENERATED (~0U)
#define NATIVE_WITHOUT_RULE (~0U - 7)

/*
 * The rule of the call before a return address, or 0 if there is no such call. The search that this
 * makes is the eighth of the nested calls that BPF allows.
 */
WALK_FUNCTION int native_rule_of_call(walk_state state, __u64 return_address)
{
    struct native_walk *walk = native_walk_of(state);
    __u32 call = walk_read_word(return_address - 8) >> 32;
    if (!walk || return_address % 4 ||
        !(branch_is_direct_call(call) || branch_is_indirect_call(call)))
        return 0;
    struct unwind_region region;
    __u32 linked;
    if (!native_find_region(walk, return_address - 1, &region, &linked))
        return (int)NATIVE_GENERATED;
    __u32 rule = region.row_count ? native_rule_at(&region, linked) : 0;
    return (int)(rule ? rule : NATIVE_WITHOUT_RULE);
}

/*
 * The stack pointer of a caller that has `rule` and `frame_pointer`, or 0. The size of its callee's
 * frame is not known, but the rule says how far above the stack pointer its own record lies. For a
 * caller that does not go by its stack pointer, `lowest` will do.
 */
WALK_INLINE __u64 native_stack_pointer_of(__u32 rule, __u64 frame_pointer, __u64 lowest)
{
    if (unwind_rule_kind(rule) != UNWIND_REGISTER || unwind_rule_from_frame_pointer(rule))
        return lowest;
    __u64 sp = native_save_end(rule, unwind_rule_size(rule));
    sp = frame_pointer + NATIVE_SAVE_BYTES - sp;
    return unwind_rule_frame_slot(rule) == UNWIND_SLOT_RECORD && sp % 16 == 0 &&
                   sp - lowest < NATIVE_JIT_MAX_FRAME
               ? sp
               : 0;
}

/*
 * The rule for the code at walk->address, or 0. `own` is what its table has, or NATIVE_GENERATED.
 * YJIT and ZJIT begin a frame with its record, and others may have theirs anywhere.
 */
WALK_INLINE int native_rule_by_record(walk_state state, const struct native_walk *walk, __u32 own)
{
    __u64 record = walk->registers[UNWIND_FRAME_POINTER];
    if (record - walk->registers[UNWIND_SP] >= NATIVE_JIT_MAX_FRAME)
        return 0;
    __u64 caller = walk_read_word(record + 8) & walk->code_mask;
    __u32 rule = native_rule_of_call(state, caller);
    __u64 end = record + NATIVE_SAVE_BYTES;
    __u64 sp = end;
    if (own != NATIVE_GENERATED)
        sp = native_stack_pointer_of(rule, walk_read_word(record), end);
    else if (rule == NATIVE_GENERATED ? !native_is_near(caller, walk->address)
                                      : !branch_is_indirect_call(walk_read_word(caller - 8) >> 32))
        return 0;
    if (!rule || !sp)
        return 0;
    return (int)unwind_rule(UNWIND_REGISTER, true, UNWIND_SLOT_RECORD, UNWIND_SAVE_WORDS,
                            (sp - end) / 8);
}

/*
 * The same for a frame that may have no record. Then x30 leads to another function, and the record
 * at x29 does not hold it. After a call it leads to the function itself, and some use it for data.
 */
WALK_FUNCTION int native_rule_by_registers(walk_state state, __u32 own)
{
    struct native_walk *walk = native_walk_of(state);
    if (!walk)
        return 0;
    __u64 link = native_link(walk);
    __u64 record = walk->registers[UNWIND_FRAME_POINTER];
    __u32 rule = native_was_interrupted(walk) ? native_rule_of_call(state, link) : 0;
    if (!rule || rule == own || link == (walk_read_word(record + 8) & walk->code_mask))
        return native_rule_by_record(state, walk, own);
    walk->rule_varies = true;
    __u64 sp = native_stack_pointer_of(rule, record, walk->registers[UNWIND_SP]);
    return sp ? (int)unwind_rule(UNWIND_LEAF, false, 0, 0, (sp - walk->registers[UNWIND_SP]) / 8)
              : 0;
}

/* The rule for generated code, or 0. */
WALK_INLINE int native_guess_rule(walk_state state)
{
    struct native_walk *walk = native_walk_of(state);
    /* By the rules of a library that has been replaced, any word may pass for a return address. */
    if (!walk || (!native_was_interrupted(walk) && !native_rule_of_call(state, walk->address + 1)))
        return 0;
    return native_rule_by_registers(state, NATIVE_GENERATED);
}

WALK_INLINE __u32 native_rule_in_file(walk_state state, struct native_walk *walk,
                                      const struct unwind_region *region, __u32 linked)
{
    __u32 rule = native_rule_at(region, linked);
    /* While the kernel runs the signal trampoline's system call, the pc is past its end. */
    if (!rule && !walk->count && native_rule_at(region, linked - 1) == UNWIND_SIGNAL)
        return UNWIND_SIGNAL;
    if (unwind_rule_kind(rule) != UNWIND_UNDESCRIBED)
        return rule;
    walk->rule_varies = true;
    return native_rule_by_registers(state, rule);
}
