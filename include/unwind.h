/*
 * The unwind tables that the loader builds and BPF walks by. All of them lie in one array of 64-bit
 * words, the pool:
 *
 *   a table   one row a word, in order: a link-time address above the rule that holds from there on
 *   a space   a header word, the start of each of a process's regions in order, then their details
 *
 * Neither changes once written, so that any number of processes can share them.
 */
#pragma once

#include <linux/types.h>

#define UNWIND_INLINE static inline __attribute__((always_inline))

/* The kernel allocates these at once. A Rails process fills about half. A host may add more. */
#define UNWIND_POOL_WORDS (1U << 20)

/* A file with more rows, or with code at a higher address, gets no table. */
#define UNWIND_SEARCH_STEPS 22
#define UNWIND_MAX_ROWS (1U << UNWIND_SEARCH_STEPS)
#define UNWIND_MAX_ADDRESS 0x7fffffffU

#define UNWIND_MAX_FRAMES 8192

/* In place of a frame's address: frames are missing here. */
#define UNWIND_GAP 0

/* The kernel's own default limit, kernel.perf_event_max_stack. */
#define UNWIND_MAX_KERNEL_FRAMES 127

/* The end of a sample's record, which is cut off after `kernel_count` frames. */
struct native_sample {
    __u64 pc;      /* in user space; zero if there is no native stack */
    __u64 callers; /* their id */
    __u32 space_id;
    __u16 failure; /* enum unwind_failure */
    __u16 kernel_count;
    __u64 kernel[UNWIND_MAX_KERNEL_FRAMES]; /* the interrupted address, then return addresses */
};

/* Why a native stack has its first gap. */
enum unwind_failure {
    UNWIND_WHOLE,
    UNWIND_NO_TABLE,     /* code in a file that has no table, or none yet */
    UNWIND_NO_RULE,      /* code that its file's table does not describe */
    UNWIND_UNKNOWN_CODE, /* code outside every known file, with no sign of its caller */
    UNWIND_BAD_STACK,    /* a rule led to memory that cannot be the caller's frame */
    UNWIND_TOO_DEEP,
    UNWIND_FAILURE_COUNT,
};

/*
 * A rule says how to find the canonical frame address (CFA), which is the caller's stack pointer,
 * and the return address. Its lowest three bits are its kind; arch_unwind.h has the others.
 */
enum unwind_kind {
    UNWIND_NONE,
    UNWIND_REGISTER, /* the CFA is base + offset */
    UNWIND_SIGNAL,   /* the kernel saved every register in this frame */
    UNWIND_ROOT,     /* the thread's entry */
    UNWIND_ARCH,     /* the first of the architecture's own kinds */
};

UNWIND_INLINE __u32 unwind_rule_kind(__u32 rule)
{
    return rule & 7;
}

UNWIND_INLINE __u64 unwind_row(__u32 address, __u32 rule)
{
    return (__u64)address << 32 | rule;
}

/* An executable mapping of a file. */
struct unwind_region {
    __u32 size;
    __u32 address; /* the link-time address of its start */
    __u32 first_row;
    __u32 row_count : 31;
    __u32 is_vm : 1; /* it holds the Ruby VM, which is what calls JIT code */
};
#define UNWIND_REGION_WORDS (sizeof(struct unwind_region) / sizeof(__u64))

/* A space's header. Spaces with the same id are alike, and no id is zero. */
UNWIND_INLINE __u64 unwind_space_header(__u32 id, __u32 region_count)
{
    return (__u64)id << 32 | region_count;
}
