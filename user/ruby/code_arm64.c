/* The A64 instructions that code_machine.h follows, by the classes of Arm's manual. */
#include "base/alloc.h"
#include "ruby/code_machine.h"

#define INSTRUCTION_SIZE 4

/* Number 31 is the stack pointer or the zero register, as the instruction has it. */
enum {
    X0 = 0,
    LINK_REGISTER = 30,
    SP = 31,
    ZR = 31
};

#define HINT_MASK 0xfffff01f
#define HINT 0xd503201f             /* nop, bti, paciasp, autiasp and their kin */
#define LOAD_SECOND_WORD 0xf9400400 /* ldr x0, [x0, #8] */

_Static_assert(IF_EQUAL == 0 && IF_NOT_EQUAL == 1, "these are the numbers of eq and ne");

static const struct trail UNKNOWN;

static uint32_t field(uint32_t code, unsigned first, unsigned width)
{
    return code >> first & ((1U << width) - 1);
}

static uint64_t signed_field(uint32_t code, unsigned first, unsigned width)
{
    uint64_t sign = 1ULL << (width - 1);
    return (field(code, first, width) ^ sign) - sign;
}

static unsigned width_of(uint32_t code)
{
    return field(code, 31, 1) ? 64 : 32;
}

static uint64_t ones(unsigned count)
{
    return count < 64 ? (1ULL << count) - 1 : ~0ULL;
}

/* The register whose number begins at that bit. */
static struct trail source(const struct machine *machine, uint32_t code, unsigned first)
{
    unsigned number = field(code, first, 5);
    return number == ZR ? trail_absolute(0) : machine->registers[number];
}

static struct trail source_or_sp(const struct machine *machine, uint32_t code)
{
    return machine->registers[field(code, 5, 5)];
}

static void set_register(struct machine *machine, unsigned number, struct trail value)
{
    if (number != ZR)
        machine->registers[number] = value;
}

static bool set_result(struct machine *machine, uint32_t code, struct trail value)
{
    set_register(machine, field(code, 0, 5), value);
    return true;
}

static struct trail shifted_left(struct trail value, unsigned bits)
{
    return !bits                       ? value
           : trail_is_constant(&value) ? trail_absolute(value.offsets[0] << bits)
                                       : UNKNOWN;
}

/* A dynamic TLS descriptor gives a distance from the thread pointer, but is traced as the place. */
static struct trail sum(const struct machine *machine, struct trail a, struct trail b)
{
    if (trail_is_thread_pointer(&a) && b.root == TRAIL_MODULE_TLS)
        return b;
    if (trail_is_thread_pointer(&b) && a.root == TRAIL_MODULE_TLS)
        return a;
    return trail_sum(machine->memory, a, b);
}

static uint64_t relative(const struct machine *machine, uint32_t code, unsigned first,
                         unsigned width)
{
    return machine->ip - INSTRUCTION_SIZE + signed_field(code, first, width) * INSTRUCTION_SIZE;
}

static bool form_address(struct machine *machine, uint32_t code)
{
    uint64_t here = machine->ip - INSTRUCTION_SIZE;
    uint64_t distance = signed_field(code, 5, 19) << 2 | field(code, 29, 2);
    bool is_page = field(code, 31, 1);
    return set_result(
        machine, code,
        trail_absolute(is_page ? (here & ~ones(12)) + (distance << 12) : here + distance));
}

static void test(struct machine *machine, struct trail value)
{
    machine->tested = value;
    machine->found_equal = false;
}

static bool add_immediate(struct machine *machine, uint32_t code)
{
    uint64_t amount = (uint64_t)field(code, 10, 12) << 12 * field(code, 22, 1);
    struct trail value = source_or_sp(machine, code);
    bool subtracts = field(code, 30, 1), sets_flags = field(code, 29, 1);
    value = trail_plus(value, subtracts ? -amount : amount);
    if (!sets_flags) {
        machine->registers[field(code, 0, 5)] = value;
        return true;
    }
    test(machine, amount ? UNKNOWN : value);
    return set_result(machine, code, value);
}

/* The number of the only bit that a logical instruction's immediate has. Zero if it has more. */
static unsigned single_bit(uint32_t code)
{
    unsigned width = width_of(code);
    bool is_one_element = field(code, 22, 1) == (width == 64);
    return is_one_element && !field(code, 10, 6) ? (width - field(code, 16, 6)) % width : 0;
}

/* A mask only narrows a value. */
static bool logic_immediate(struct machine *machine, uint32_t code)
{
    struct trail value = source(machine, code, 5);
    bool sets_flags = field(code, 29, 2) == 3, masks = sets_flags || !field(code, 29, 2);
    if (sets_flags)
        test(machine, trail_shifted_right(value, single_bit(code)));
    else if (field(code, 0, 5) == SP)
        return false;
    return set_result(machine, code, masks ? value : UNKNOWN);
}

static bool move_wide(struct machine *machine, uint32_t code)
{
    unsigned position = 16 * field(code, 21, 2);
    uint64_t value = (uint64_t)field(code, 5, 16) << position;
    struct trail before = source(machine, code, 0);
    switch (field(code, 29, 2)) {
    case 0: /* movn */
        return set_result(machine, code, trail_absolute(~value & ones(width_of(code))));
    case 2: /* movz */
        return set_result(machine, code, trail_absolute(value));
    case 3: /* movk */
        value |= before.offsets[0] & ~(ones(16) << position);
        return set_result(machine, code,
                          trail_is_constant(&before) ? trail_absolute(value) : UNKNOWN);
    default:
        return false;
    }
}

/* ubfx, lsr and the extensions take bits from above; lsl and ubfiz put them there. */
static bool move_bits(struct machine *machine, uint32_t code)
{
    struct trail value = source(machine, code, 5);
    unsigned rotation = field(code, 16, 6), last = field(code, 10, 6);
    if (field(code, 29, 1)) /* bfm keeps some of the destination */
        return set_result(machine, code, UNKNOWN);
    return set_result(machine, code,
                      last >= rotation ? trail_shifted_right(value, rotation)
                                       : shifted_left(value, (width_of(code) - rotation) % 64));
}

static struct trail shifted_operand(const struct machine *machine, uint32_t code)
{
    struct trail value = source(machine, code, 16);
    unsigned bits = field(code, 10, 6);
    return field(code, 22, 2) ? trail_shifted_right(value, bits) : shifted_left(value, bits);
}

static bool logic_register(struct machine *machine, uint32_t code)
{
    struct trail first = source(machine, code, 5);
    bool is_move = field(code, 29, 2) == 1 && !field(code, 21, 1) && trail_is_zero(&first);
    if (field(code, 29, 2) == 3)
        test(machine, UNKNOWN);
    else if (field(code, 29, 2) == 2) /* eor, with which gcc has checked canaries */
        machine_compare(machine, first, shifted_operand(machine, code));
    return set_result(machine, code, is_move ? shifted_operand(machine, code) : UNKNOWN);
}

/* A subtraction only checks a canary. */
static bool add_register(struct machine *machine, uint32_t code)
{
    bool extends = field(code, 21, 1), subtracts = field(code, 30, 1),
         sets_flags = field(code, 29, 1);
    struct trail value =
        extends ? sum(machine, source_or_sp(machine, code),
                      shifted_left(source(machine, code, 16), field(code, 10, 3)))
                : sum(machine, source(machine, code, 5), shifted_operand(machine, code));
    if (sets_flags)
        machine_compare(machine, subtracts ? source(machine, code, 5) : UNKNOWN,
                        source(machine, code, 16));
    else if (extends && field(code, 0, 5) == SP)
        return false;
    return set_result(machine, code, subtracts ? UNKNOWN : value);
}

/* Only an index of zero is followed. */
static bool multiply_add(struct machine *machine, uint32_t code)
{
    struct trail a = source(machine, code, 5), b = source(machine, code, 16);
    return set_result(machine, code,
                      trail_is_zero(&a) || trail_is_zero(&b) ? source(machine, code, 10) : UNKNOWN);
}

/* It makes a truth value of what was tested. The instruction holds the opposite condition. */
static bool set_on_condition(struct machine *machine, uint32_t code)
{
    bool if_not_zero = (field(code, 12, 4) ^ 1) == IF_NOT_EQUAL;
    return set_result(machine, code, if_not_zero ? machine->tested : UNKNOWN);
}

static void transfer(struct machine *machine, uint32_t code, unsigned first, bool loads,
                     struct trail place, size_t size)
{
    bool is_vector = field(code, 26, 1);
    if (!loads)
        machine_store(machine, place, size, is_vector ? UNKNOWN : source(machine, code, first));
    else if (!is_vector)
        set_register(machine, field(code, first, 5), machine_load(machine, place, size));
}

static size_t access_size(uint32_t code)
{
    return field(code, 26, 1) && field(code, 23, 1) ? 16 : 1U << field(code, 30, 2);
}

static bool access_one(struct machine *machine, uint32_t code, struct trail place)
{
    bool is_vector = field(code, 26, 1);
    bool prefetches = !is_vector && field(code, 30, 2) == 3 && field(code, 23, 1);
    if (!prefetches)
        transfer(machine, code, 0, field(code, 22, is_vector ? 1 : 2), place, access_size(code));
    return true;
}

/* `mode` has 1 for moving the base after the access, and 3 for before it. */
static struct trail indexed_place(struct machine *machine, uint32_t code, unsigned mode,
                                  uint64_t offset)
{
    struct trail base = source_or_sp(machine, code), moved = trail_plus(base, offset);
    if (mode & 1)
        machine->registers[field(code, 5, 5)] = moved;
    return mode == 1 ? base : moved;
}

static bool access_at_scaled_offset(struct machine *machine, uint32_t code)
{
    uint64_t offset = field(code, 10, 12) * access_size(code);
    return access_one(machine, code, trail_plus(source_or_sp(machine, code), offset));
}

static bool access_at_small_offset(struct machine *machine, uint32_t code)
{
    return access_one(machine, code,
                      indexed_place(machine, code, field(code, 10, 2), signed_field(code, 12, 9)));
}

static bool access_at_register(struct machine *machine, uint32_t code)
{
    struct trail base = source_or_sp(machine, code);
    unsigned scale = field(code, 12, 1) ? (unsigned)__builtin_ctzl(access_size(code)) : 0;
    struct trail place = sum(machine, base, shifted_left(source(machine, code, 16), scale));
    if (trail_is_on_stack(&base) && !trail_is_on_stack(&place))
        machine_forget_stack(machine);
    return access_one(machine, code, place);
}

static bool access_pair(struct machine *machine, uint32_t code)
{
    size_t size = 4U << (field(code, 26, 1) ? field(code, 30, 2) : field(code, 31, 1));
    struct trail place =
        indexed_place(machine, code, field(code, 23, 2), signed_field(code, 15, 7) * size);
    transfer(machine, code, 0, field(code, 22, 1), place, size);
    transfer(machine, code, 10, field(code, 22, 1), trail_plus(place, size), size);
    return true;
}

static bool load_acquiring(struct machine *machine, uint32_t code)
{
    transfer(machine, code, 0, true, source_or_sp(machine, code), access_size(code));
    return true;
}

static bool load_literal(struct machine *machine, uint32_t code)
{
    transfer(machine, code, 0, true, trail_absolute(relative(machine, code, 5, 19)),
             4U << field(code, 30, 1));
    return true;
}

static bool read_thread_pointer(struct machine *machine, uint32_t code)
{
    return set_result(machine, code, (struct trail){.root = TRAIL_STATIC_TLS});
}

static bool jump(struct machine *machine, uint32_t code)
{
    machine->ip = relative(machine, code, 0, 26);
    return true;
}

static bool jump_to_register(struct machine *machine, uint32_t code)
{
    machine->ip = machine_number(machine, source(machine, code, 5));
    return true;
}

static bool branch_on_flags(struct machine *machine, uint32_t code)
{
    unsigned condition = field(code, 0, 4);
    machine_branch(machine, condition < IF_OTHER ? condition : IF_OTHER,
                   relative(machine, code, 5, 19));
    return true;
}

static bool branch_on_zero(struct machine *machine, uint32_t code)
{
    machine_branch(machine, field(code, 24, 1) ? IF_NOT_EQUAL : IF_EQUAL,
                   relative(machine, code, 5, 19));
    return true;
}

static bool branch_on_bit(struct machine *machine, uint32_t code)
{
    machine_branch(machine, IF_OTHER, relative(machine, code, 5, 14));
    return true;
}

static bool call(struct machine *machine, uint64_t function)
{
    machine->registers[LINK_REGISTER] = UNKNOWN;
    return machine_call(machine, function);
}

/*
 * With -mtls-dialect=trad, __tls_get_addr() takes the address of a module's number and an offset.
 * A nop follows that call, for the linker's use.
 */
static bool call_directly(struct machine *machine, uint32_t code)
{
    struct trail *argument = &machine->registers[X0];
    bool is_for_tls =
        machine->argument_is_fresh && (uint32_t)memory_word(machine->memory, machine->ip) == HINT;
    return (is_for_tls &&
            machine_module_variable(machine, machine_number(machine, *argument), argument)) ||
           call(machine, relative(machine, code, 0, 26));
}

/* In glibc and in musl, the function for a static block only returns the descriptor's second word.
 */
static bool resolves_static_block(const struct machine *machine, uint64_t function)
{
    uint32_t code[2];
    memory_read(machine->memory, function, code, sizeof(code));
    return code[(code[0] & HINT_MASK) == HINT] == LOAD_SECOND_WORD;
}

/* A TLS descriptor is a function and a word for it, and that function is given the descriptor. */
static bool call_register(struct machine *machine, uint32_t code)
{
    struct trail target = source(machine, code, 5), *argument = &machine->registers[X0];
    uint64_t function = machine_number(machine, target),
             descriptor = machine_number(machine, *argument);
    if (!descriptor || trail_address(machine->memory, &target, 0) != descriptor)
        return call(machine, function);
    uint64_t word = memory_word(machine->memory, descriptor + 8);
    if (!resolves_static_block(machine, function))
        return machine_module_variable(machine, word, argument);
    *argument = trail_absolute(word);
    return true;
}

static bool leave_function(struct machine *machine, uint32_t code)
{
    (void)code;
    machine_return(machine);
    return true;
}

static const struct encoding {
    uint32_t mask, bits;
    bool (*execute)(struct machine *machine, uint32_t code); /* NULL if no trail changes */
} encodings[] = {
    {0x1f000000, 0x10000000, form_address},            /* adr, adrp */
    {0x1f800000, 0x11000000, add_immediate},           /* add, sub, cmp, mov with sp */
    {0x1f800000, 0x12000000, logic_immediate},         /* and, tst */
    {0x1f800000, 0x12800000, move_wide},               /* mov */
    {0x1f800000, 0x13000000, move_bits},               /* ubfm, sbfm */
    {0x1f000000, 0x0a000000, logic_register},          /* mov, eor */
    {0x1f000000, 0x0b000000, add_register},            /* add, sub, cmp */
    {0x7f600000, 0x1b000000, multiply_add},            /* mul, madd */
    {0xff600000, 0x9b200000, multiply_add},            /* umaddl, smaddl */
    {0x7fff0fe0, 0x1a9f07e0, set_on_condition},        /* cset */
    {0x3b000000, 0x39000000, access_at_scaled_offset}, /* ldr, str */
    {0x3b200000, 0x38000000, access_at_small_offset},  /* ldur, stur, and with a base that moves */
    {0x3b200c00, 0x38200800, access_at_register},      /* ldr, str */
    {0x3a000000, 0x28000000, access_pair},             /* ldp, stp */
    {0x3ffffc00, 0x08dffc00, load_acquiring},          /* ldar */
    {0x3ffffc00, 0x38bfc000, load_acquiring},          /* ldapr */
    {0xbf000000, 0x18000000, load_literal},            /* ldr */
    {0xffffffe0, 0xd53bd040, read_thread_pointer},     /* mrs tpidr_el0 */
    {0xfc000000, 0x14000000, jump},                    /* b */
    {0xfffffc1f, 0xd61f0000, jump_to_register},        /* br */
    {0xff000000, 0x54000000, branch_on_flags},         /* b.cond */
    {0x7e000000, 0x34000000, branch_on_zero},          /* cbz, cbnz */
    {0x7e000000, 0x36000000, branch_on_bit},           /* tbz, tbnz */
    {0xfc000000, 0x94000000, call_directly},           /* bl */
    {0xfffffc1f, 0xd63f0000, call_register},           /* blr */
    {0xffffffff, 0xd65f03c0, leave_function},          /* ret */
    {0xfffffbff, 0xd65f0bff, leave_function},          /* retaa, retab */
    {0xfffff3ff, 0xdac103fe, NULL},                    /* pacia, pacib and their kin, of x30 */
    {0xfffff0ff, 0xd50330bf, NULL},                    /* dmb */
    {HINT_MASK, HINT, NULL},
};

static bool step(struct machine *machine)
{
    uint32_t code;
    if (!memory_read(machine->memory, machine->ip, &code, sizeof(code)))
        return false;
    machine->ip += INSTRUCTION_SIZE;
    for (const struct encoding *known = encodings; known < encodings + ARRAY_SIZE(encodings);
         known++) {
        if ((code & known->mask) != known->bits)
            continue;
        bool followed = !known->execute || known->execute(machine, code);
        machine->argument_is_fresh = known->execute == add_immediate && field(code, 0, 5) == X0;
        return followed;
    }
    return false;
}

const struct instruction_set arm64_instructions = {SP, X0, X0, step};
