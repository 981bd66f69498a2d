/*
 * The vDSO, musl and most of OpenSSL's assembly have no call frame information, but they keep frame
 * records. Going by x29 through a function that keeps none would silently skip frames, so the
 * instructions decide.
 */
#include "unwind/undescribed.h"

#include "arch_branch.h"
#include "arch_unwind.h"

#define NOP 0xd503201f
#define MOV_X8_SIGRETURN 0xd2801168
#define SVC 0xd4000001
#define RET 0xd65f03c0

#define FRAME_POINTER 29
#define LINK 30
#define SP 31

struct code {
    const uint32_t *instructions;
    uint64_t address;
    size_t count;
};

static bool is_padding(uint32_t instruction)
{
    return !instruction || instruction == NOP;
}

/* `stp first, second, [sp, #n]`, with or without writing the address back. */
static bool stores_pair(uint32_t instruction, uint32_t *first, uint32_t *second)
{
    *first = instruction & 31;
    *second = instruction >> 10 & 31;
    return (instruction & 0xff4003e0) == (0xa9000000 | SP << 5);
}

static bool stores_record(uint32_t instruction)
{
    uint32_t first, second;
    return stores_pair(instruction, &first, &second) && first == FRAME_POINTER && second == LINK;
}

static bool stores_link(uint32_t instruction)
{
    uint32_t first, second;
    if (stores_pair(instruction, &first, &second))
        return first == LINK || second == LINK;
    /* `str x30, [sp, #n]` and `str x30, [sp, #n]!` */
    return (instruction & 0xffc003ff) == (0xf9000000 | SP << 5 | LINK) ||
           (instruction & 0xffe00fff) == (0xf8000c00 | SP << 5 | LINK);
}

/* Arithmetic on the stack pointer, or a load or store that writes it back. */
static bool moves_stack_pointer(uint32_t instruction)
{
    bool is_base = (instruction >> 5 & 31) == SP;
    return (instruction & 0x3f00001f) == (0x11000000 | SP) ||       /* add, sub #n */
           (instruction & 0x3fe0001f) == (0x0b200000 | SP) ||       /* add, sub xn */
           (instruction & 0x7f80001f) == (0x12000000 | SP) ||       /* and #n */
           (is_base && ((instruction & 0x3a800000) == 0x28800000 || /* a pair */
                        (instruction & 0x3b200400) == 0x38000400 || /* one register */
                        (instruction & 0xbe800000) == 0x0c800000)); /* vectors */
}

/*
 * The rule after `stp xn, x30, [sp, #n]` in a function that has no frame, or 0. OpenSSL's Keccak
 * frees x30 in this way, in its caller's frame. That caller is left by its record, so it does not
 * matter that the rule leaves the stack pointer past the pair.
 */
static uint32_t borrowed_slot_rule(uint32_t instruction)
{
    uint32_t first, second;
    uint32_t words = instruction >> 15 & 127;
    if (!stores_pair(instruction, &first, &second) || second != LINK ||
        moves_stack_pointer(instruction) || words >= 64)
        return 0;
    return unwind_rule(UNWIND_REGISTER, false, 0, words + UNWIND_SAVE_WORDS, 0);
}

static bool begins_trampoline(struct code code, size_t index)
{
    const uint32_t *at = code.instructions + index;
    return code.count - index >= 2 && at[0] == MOV_X8_SIGRETURN && at[1] == SVC;
}

/* To free(). For each instruction, whether another here calls it. */
static bool *find_callees(struct code code)
{
    bool *is_called = xcalloc(code.count, sizeof(*is_called));
    for (size_t i = 0; i < code.count; i++) {
        size_t target = i + (size_t)(branch_distance(code.instructions[i]) / BRANCH_SIZE);
        if (branch_is_direct_call(code.instructions[i]) && target < code.count)
            is_called[target] = true;
    }
    return is_called;
}

static void add_rows(unwind_words *rows, struct code code)
{
    AUTO_FREE bool *is_called = find_callees(code);
    bool is_between = true, has_no_frame = false, is_borrowing = false;
    for (size_t i = 0; i < code.count && rows->count <= UNWIND_MAX_ROWS; i++) {
        uint32_t instruction = code.instructions[i];
        uint32_t address = (uint32_t)(code.address + i * BRANCH_SIZE);
        has_no_frame = (has_no_frame || is_called[i]) && !moves_stack_pointer(instruction) &&
                       instruction != RET;
        if (is_borrowing && (!has_no_frame || is_called[i])) {
            is_borrowing = false;
            if (!is_called[i] && !stores_link(instruction))
                rows_append(rows, unwind_row(address, 0));
        }
        if (begins_trampoline(code, i)) {
            /* A handler returns to its first instruction, and so is looked up by the byte before.
             */
            rows_append(rows, unwind_row(address - (i > 0), UNWIND_SIGNAL));
            i++;
            is_between = true;
        } else if (stores_link(instruction) && !stores_record(instruction)) {
            uint32_t rule = has_no_frame ? borrowed_slot_rule(instruction) : 0;
            /* The slot is filled once this instruction has run. */
            rows_append(rows, unwind_row(address + (rule ? BRANCH_SIZE : 0), rule));
            is_borrowing = rule != 0;
            is_between = false;
        } else if (is_called[i] || stores_record(instruction) ||
                   (is_between && !is_padding(instruction))) {
            rows_append(rows, unwind_row(address, unwind_rule_undescribed(address / BRANCH_SIZE)));
            is_between = false;
        }
    }
    rows_append(rows, unwind_row((uint32_t)(code.address + code.count * BRANCH_SIZE), 0));
}

/* The whole instructions of `text` between two addresses. */
static struct code part_of(struct code text, uint64_t start, uint64_t end)
{
    uint64_t first = start > text.address ? (start - text.address + 3) / BRANCH_SIZE : 0;
    uint64_t last = end > text.address ? (end - text.address) / BRANCH_SIZE : 0;
    last = last < text.count ? last : text.count;
    if (first >= last)
        return (struct code){0};
    return (struct code){text.instructions + first, text.address + first * BRANCH_SIZE,
                         last - first};
}

void undescribed_add_rules(unwind_words *rows, const unwind_words *gaps,
                           const struct elf_file *file)
{
    const Elf64_Shdr *section = elf_file_section(file, ".text");
    if (!section || section->sh_addr % BRANCH_SIZE != 0 || section->sh_addr > UNWIND_MAX_ADDRESS ||
        section->sh_size > UNWIND_MAX_ADDRESS - section->sh_addr)
        return;
    AUTO_FREE uint32_t *instructions = elf_file_load(file, section->sh_offset, section->sh_size);
    if (!instructions)
        return;
    struct code text = {instructions, section->sh_addr, section->sh_size / BRANCH_SIZE};

    unwind_words all = {0};
    rows_append(&all, unwind_row(0, 0));
    size_t next = 0;
    vec_for_each (gap, gaps) {
        while (next < rows->count && rows->items[next] >> 32 <= *gap >> 32)
            rows_append(&all, rows->items[next++]);
        struct code code = part_of(text, *gap >> 32, (uint32_t)*gap);
        if (code.count)
            add_rows(&all, code);
    }
    while (next < rows->count)
        rows_append(&all, rows->items[next++]);
    if (all.count > UNWIND_MAX_ROWS) {
        vec_deinit(&all);
        return;
    }
    vec_deinit(rows);
    *rows = all;
}
