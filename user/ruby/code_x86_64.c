/* The x86-64 instructions that code_machine.h follows. */
#include "base/reader.h"
#include "ruby/code_machine.h"

enum {
    RAX = 0,
    RSP = 4,
    RBP = 5,
    RDI = 7
};

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8
};

#define VEX 0xc4
#define BEXTR 0xc40200f7 /* the prefix, its map, its implied prefix and the opcode */

struct instruction {
    struct reader code;
    uint64_t address;
    bool fs;
    bool has_size_prefix;
    unsigned rex;
    unsigned opcode; /* 0x0fNN for two bytes */
    unsigned reg;    /* ModRM's register, or the rest of the opcode */
    bool in_memory;  /* the other operand is at `place`, not in the register `rm` */
    unsigned rm;
    unsigned third;     /* the register that a VEX prefix names */
    bool indexes_stack; /* `place` is unknown, but somewhere on the stack */
    struct trail place;
    uint64_t immediate;
};

static struct trail pop(struct machine *machine)
{
    struct trail value = machine_load(machine, machine->registers[RSP], 8);
    machine->registers[RSP] = trail_plus(machine->registers[RSP], 8);
    return value;
}

static void push(struct machine *machine, struct trail value)
{
    machine->registers[RSP] = trail_plus(machine->registers[RSP], -8ULL);
    machine_store(machine, machine->registers[RSP], 8, value);
}

static uint64_t read_signed(struct reader *code, size_t size)
{
    uint64_t sign = size ? 1ULL << (8 * size - 1) : 0;
    return (reader_uint(code, size) ^ sign) - sign;
}

/* Reads ModRM and what follows it, up to and including an immediate of the given size. */
static void decode_operands(const struct machine *machine, struct instruction *in, size_t immediate)
{
    unsigned modrm = (unsigned)reader_uint(&in->code, 1), mod = modrm >> 6;
    unsigned base = modrm & 7;
    in->reg = (modrm >> 3 & 7) | (in->rex & REX_R ? 8 : 0);
    in->in_memory = mod != 3;
    bool has_sib = in->in_memory && base == RSP, indexed = false;
    if (has_sib) {
        unsigned sib = (unsigned)reader_uint(&in->code, 1);
        base = sib & 7;
        unsigned index = (sib >> 3 & 7) | (in->rex & REX_X ? 8 : 0);
        indexed = index != RSP && !trail_is_zero(&machine->registers[index]);
    }
    in->rm = base | (in->rex & REX_B ? 8 : 0);
    bool baseless = mod == 0 && base == RBP;
    uint64_t displacement = read_signed(&in->code, mod == 1 ? 1 : mod == 2 || baseless ? 4 : 0);
    in->immediate = read_signed(&in->code, immediate);

    struct trail from = !baseless ? machine->registers[in->rm]
                                  : trail_absolute(has_sib ? 0 : in->address + in->code.position);
    in->indexes_stack = indexed && trail_is_on_stack(&from);
    in->place = indexed ? (struct trail){0} : trail_plus(from, displacement);
    if (in->fs)
        in->place = (struct trail){.root = TRAIL_STATIC_TLS,
                                   .offsets = {machine_number(machine, in->place)}};
}

/* What the prefixes make of an operand that is not a byte. */
static size_t full_size(const struct instruction *in)
{
    return in->rex & REX_W ? 8 : in->has_size_prefix ? 2 : 4;
}

/* Of the operand that may be in memory. */
static size_t operand_size(const struct instruction *in)
{
    switch (in->opcode) {
    case 0x80:
    case 0x84:
    case 0x88:
    case 0x8a:
    case 0xc0:
    case 0xc6:
    case 0x0f94:
    case 0x0f95:
    case 0x0fb6:
        return 1;
    case 0x0fb7:
        return 2;
    case 0x63:
        return 4;
    case 0xff: /* call and jmp take an address */
        return (in->reg & 7) > 1 ? 8 : full_size(in);
    default:
        return full_size(in);
    }
}

static struct trail operand(const struct machine *machine, const struct instruction *in)
{
    if (!in->in_memory)
        return machine->registers[in->rm];
    /* The thread pointer points at itself. */
    return trail_is_thread_pointer(&in->place) ? in->place
                                               : machine_load(machine, in->place, operand_size(in));
}

static void set_operand(struct machine *machine, const struct instruction *in, struct trail value)
{
    if (!in->in_memory)
        machine->registers[in->rm] = value;
    else if (in->indexes_stack)
        machine_forget_stack(machine);
    else
        machine_store(machine, in->place, operand_size(in), value);
}

/* __tls_get_addr() takes the address of a module's number and an offset. */
static bool call(struct machine *machine, uint64_t function)
{
    if (machine->argument_is_fresh &&
        machine_module_variable(machine, machine_number(machine, machine->registers[RDI]),
                                &machine->registers[RAX]))
        return true;
    push(machine, (struct trail){0});
    return machine_call(machine, function);
}

/* `call *(%rax)` goes through a TLS descriptor, whose second word is a static block's offset. */
static bool call_indirectly(struct machine *machine, const struct instruction *in)
{
    if (!in->in_memory || in->rm != RAX || in->place.loads)
        return call(machine, machine_number(machine, operand(machine, in)));
    uint64_t offset = memory_word(machine->memory, machine_number(machine, in->place) + 8);
    machine->registers[RAX] = trail_absolute(offset);
    return (int64_t)offset < 0;
}

/* The size of the immediate after an opcode's ModRM byte, or -1 if it has no such byte. */
static int immediate_after_modrm(const struct instruction *in)
{
    switch (in->opcode) {
    case 0x01:
    case 0x03:
    case 0x2b:
    case 0x31:
    case 0x33:
    case 0x39:
    case 0x3b:
    case 0x63:
    case 0x84:
    case 0x85:
    case 0x88:
    case 0x89:
    case 0x8a:
    case 0x8b:
    case 0x8d:
    case 0xff:
    case 0x0f1e:
    case 0x0f1f:
    case 0x0f94:
    case 0x0f95:
    case 0x0fb6:
    case 0x0fb7:
    case BEXTR:
        return 0;
    case 0x6b:
    case 0x80:
    case 0x83:
    case 0xc0:
    case 0xc1:
    case 0xc6:
        return 1;
    case 0x69:
    case 0x81:
    case 0xc7:
        return full_size(in) == 2 ? 2 : 4;
    default:
        return -1;
    }
}

static void note_comparison(struct machine *machine, const struct instruction *in,
                            struct trail value)
{
    switch (in->opcode) {
    case 0x2b:
    case 0x31:
    case 0x33:
    case 0x39:
    case 0x3b: /* sub, xor and cmp */
        machine_compare(machine, in->in_memory || in->rm != in->reg ? value : (struct trail){0},
                        machine->registers[in->reg]);
        break;
    case 0x80:
    case 0x81:
    case 0x83:
    case 0x84:
    case 0x85:
        machine->found_equal = false;
        break;
    default:
        break;
    }
}

static bool execute_with_modrm(struct machine *machine, const struct instruction *in)
{
    struct trail *reg = &machine->registers[in->reg];
    struct trail value = operand(machine, in);
    unsigned operation = in->reg & 7;
    note_comparison(machine, in, value);
    switch (in->opcode) {
    case 0x63:
    case 0x8a:
    case 0x8b:
    case 0x0fb6:
    case 0x0fb7: /* mov and its widening kin */
        *reg = value;
        break;
    case 0x88:
    case 0x89:
        set_operand(machine, in, *reg);
        break;
    case 0xc6:
    case 0xc7:
        set_operand(machine, in, trail_absolute(in->immediate));
        break;
    case 0x69:
    case 0x6b: /* imul, of an index of zero */
        *reg = trail_is_zero(&value) ? value : (struct trail){0};
        break;
    case BEXTR: /* the low byte of its third operand is the first bit to take */
        *reg = trail_shifted_right(value, (uint8_t)machine->registers[in->third].offsets[0]);
        return trail_is_constant(&machine->registers[in->third]);
    case 0x8d: /* lea */
        *reg = in->place;
        break;
    case 0x01: /* add */
        set_operand(machine, in, trail_sum(machine->memory, value, *reg));
        break;
    case 0x03:
        *reg = trail_sum(machine->memory, *reg, value);
        break;
    case 0x2b:
    case 0x33: /* sub and xor, to clear a register or to check a canary */
        *reg = (struct trail){0};
        break;
    case 0x31:
        set_operand(machine, in, (struct trail){0});
        break;
    case 0x80:
    case 0x81:
    case 0x83: /* of these, only a 64-bit add or sub moves a pointer, and cmp writes nothing */
        if (operand_size(in) == 8 && (operation == 0 || operation == 5))
            value = trail_plus(value, operation ? -in->immediate : in->immediate);
        if (operation != 7)
            set_operand(machine, in, value);
        break;
    case 0x0f94:
    case 0x0f95: /* sete and setne; in a register, they make a truth value of what it held */
        if (in->in_memory)
            set_operand(machine, in, (struct trail){0});
        break;
    case 0xc0:
    case 0xc1: /* shr, or any shift of zero */
        if (trail_is_zero(&value))
            break;
        set_operand(machine, in, trail_shifted_right(value, (unsigned)in->immediate));
        return operation == 5;
    case 0xff: /* inc, dec, call, jmp */
        if (operation == 2)
            return call_indirectly(machine, in);
        if (operation == 4)
            machine->ip = machine_number(machine, value);
        if (operation <= 1)
            set_operand(machine, in, value);
        return operation <= 1 || operation == 4;
    default: /* comparisons and no-ops */
        break;
    }
    return true;
}

static uint64_t last_operand(struct machine *machine, struct instruction *in, size_t size)
{
    uint64_t value = read_signed(&in->code, size);
    machine->ip = in->address + in->code.position;
    return value;
}

static enum condition condition_of(unsigned opcode)
{
    return (opcode & 0xf) == 4 ? IF_EQUAL : (opcode & 0xf) == 5 ? IF_NOT_EQUAL : IF_OTHER;
}

static bool execute_without_modrm(struct machine *machine, struct instruction *in)
{
    unsigned opcode = in->opcode;
    struct trail *reg = &machine->registers[(opcode & 7) | (in->rex & REX_B ? 8 : 0)];
    bool is_branch = opcode >> 4 == 0x7 || opcode >> 4 == 0x0f8;
    if (is_branch || opcode == 0xe9 || opcode == 0xeb) {
        uint64_t distance = last_operand(machine, in, opcode == 0xeb || opcode < 0x80 ? 1 : 4);
        if (is_branch)
            machine_branch(machine, condition_of(opcode), machine->ip + distance);
        else
            machine->ip += distance;
    } else if (opcode == 0xe8) {
        uint64_t distance = last_operand(machine, in, 4);
        return call(machine, machine->ip + distance);
    } else if (opcode >> 3 == 0x50 >> 3) {
        push(machine, *reg);
    } else if (opcode >> 3 == 0x58 >> 3) {
        *reg = pop(machine);
    } else if (opcode >> 3 == 0xb8 >> 3) {
        *reg = trail_absolute(last_operand(machine, in, full_size(in)));
    } else if (opcode == 0x24 || opcode == 0x25) { /* and */
        last_operand(machine, in, opcode == 0x24 ? 1 : full_size(in) == 2 ? 2 : 4);
    } else if (opcode == 0xc9) { /* leave */
        machine->registers[RSP] = machine->registers[RBP];
        machine->registers[RBP] = pop(machine);
    } else if (opcode == 0xc3) {
        pop(machine);
        machine_return(machine);
    } else {
        return opcode == 0x90 || opcode == 0x98; /* nop, cltq */
    }
    return true;
}

static void decode_vex(struct instruction *in)
{
    unsigned first = (unsigned)reader_uint(&in->code, 1),
             second = (unsigned)reader_uint(&in->code, 1);
    in->rex = (~first >> 5 & (REX_R | REX_X | REX_B)) | (second & 0x80 ? REX_W : 0);
    in->third = ~second >> 3 & 0xf;
    in->opcode = (unsigned)VEX << 24 | (first & 0x1f) << 16 | (second & 7) << 8 |
                 (unsigned)reader_uint(&in->code, 1);
}

static bool step(struct machine *machine)
{
    uint8_t bytes[16];
    if (!memory_read(machine->memory, machine->ip, bytes, sizeof(bytes)))
        return false;
    struct instruction in = {.code = reader_of(bytes, sizeof(bytes)), .address = machine->ip};
    for (;;) {
        in.opcode = (unsigned)reader_uint(&in.code, 1);
        if (in.opcode >> 4 == 0x4)
            in.rex = in.opcode;
        else if (in.opcode == 0x64)
            in.fs = true;
        else if (in.opcode == 0x66)
            in.has_size_prefix = true;
        else if (!in.opcode || !strchr("\x2e\x3e\x67\xf2\xf3", (char)in.opcode))
            break;
    }
    if (in.opcode == 0x0f)
        in.opcode = 0x0f00 | (unsigned)reader_uint(&in.code, 1);
    else if (in.opcode == VEX)
        decode_vex(&in);

    int immediate = immediate_after_modrm(&in);
    if (immediate >= 0)
        decode_operands(machine, &in, (size_t)immediate);
    machine->ip = in.address + in.code.position;
    bool known =
        immediate >= 0 ? execute_with_modrm(machine, &in) : execute_without_modrm(machine, &in);
    machine->argument_is_fresh = in.opcode == 0x8d && in.reg == RDI;
    return known && !in.code.failed;
}

const struct instruction_set x86_64_instructions = {RSP, RDI, RAX, step};
