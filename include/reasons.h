/* Why samples are lost, cut short, estimated or left unnamed. See docs/reference.md. */
#pragma once

// clang-format off
#define REASONS(X) \
    X(RING_FULL,        "ring_full") \
    X(UNKNOWN_PROCESS,  "unknown_process") \
    X(THROTTLED,        "throttled") \
    X(TOO_DEEP,         "too_deep") \
    X(ATTACHING,        "attaching") \
    X(STACK_UNREADABLE, "stack_unreadable") \
    X(FRAME_UNREADABLE, "frame_unreadable") \
    X(METHOD_GONE,      "method_gone") \
    X(NATIVE_NO_TABLE,  "native_no_table") \
    X(NATIVE_NO_RULE,   "native_no_rule") \
    X(NATIVE_UNKNOWN_CODE, "native_unknown_code") \
    X(NATIVE_BAD_STACK, "native_bad_stack") \
    X(NATIVE_TOO_DEEP,  "native_too_deep") \
    X(NATIVE_SYMBOLS_LATE, "native_symbols_late") \
    X(STACK_FORGOTTEN,  "stack_forgotten") \
    X(PROCESS_MISSED,   "process_missed") \
    X(STALLED,          "stalled") \
    X(ESTIMATED,        "estimated") \
    X(CONTEXT_UNREADABLE, "context_unreadable") \
    X(WAIT_LOST,        "wait_lost") \
    X(ALLOCATION_LOST,  "allocation_lost") \
    X(CLASS_UNKNOWN,    "class_unknown") \
    X(SURVIVAL_UNKNOWN, "survival_unknown") \
    X(COMPACTED,        "compacted") \
    X(STACK_CHANGING,   "stack_changing") \
    X(UNSEEN,           "unseen")
// clang-format on

#define X(id, name) REASON_##id,
enum reason_id {
    REASON_NONE,
    REASONS(X) REASON_COUNT
};
#undef X

/* For sets of reasons. */
#define REASON_BIT(reason) (1U << (reason))
