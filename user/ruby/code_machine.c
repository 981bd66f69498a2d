#include "ruby/code_machine.h"

#include "base/alloc.h"

#define MAX_MODULE 4096

uint64_t machine_number(const struct machine *machine, struct trail trail)
{
    return trail_value(machine->memory, &trail);
}

/* The last store to touch these bytes tells them only if it began there and wrote them all. */
static struct trail load_from_stack(const struct machine *machine, uint64_t offset, size_t size)
{
    for (unsigned i = machine->store_count; i-- > 0;) {
        const struct stack_store *stored = &machine->stores[i];
        if (offset - stored->offset < stored->size || stored->offset - offset < size)
            return stored->offset == offset && stored->size >= size ? stored->value
                                                                    : (struct trail){0};
    }
    return (struct trail){0};
}

struct trail machine_load(const struct machine *machine, struct trail place, size_t size)
{
    if (trail_is_on_stack(&place))
        return load_from_stack(machine, place.offsets[0], size);
    if (place.loads == TRAIL_MAX_LOADS || place.shift)
        return (struct trail){0};
    place.offsets[++place.loads] = 0;
    return place;
}

void machine_store(struct machine *machine, struct trail place, size_t size, struct trail value)
{
    if (trail_is_on_stack(&place))
        machine->stores[machine->store_count++] =
            (struct stack_store){place.offsets[0], size, value};
}

void machine_forget_stack(struct machine *machine)
{
    machine->store_count = 0;
}

void machine_compare(struct machine *machine, struct trail a, struct trail b)
{
    machine->tested = (struct trail){0};
    machine->found_equal = a.root != TRAIL_UNKNOWN && a.root == b.root && a.loads &&
                           a.loads == b.loads &&
                           memcmp(a.offsets, b.offsets, sizeof(a.offsets)) == 0;
}

void machine_branch(struct machine *machine, enum condition condition, uint64_t target)
{
    bool is_known = machine->found_equal && condition != IF_OTHER;
    machine->found_equal = false;
    if (is_known ? condition == IF_EQUAL : machine->take_branches)
        machine->ip = target;
}

bool machine_call(struct machine *machine, uint64_t function)
{
    if (machine->depth == ARRAY_SIZE(machine->returns))
        return false;
    machine->returns[machine->depth++] = machine->ip;
    machine->ip = function;
    return true;
}

void machine_return(struct machine *machine)
{
    machine->returned = !machine->depth;
    if (machine->depth)
        machine->ip = machine->returns[--machine->depth];
}

bool machine_module_variable(const struct machine *machine, uint64_t address,
                             struct trail *variable)
{
    uint64_t pair[2];
    if (!memory_read(machine->memory, address, pair, sizeof(pair)) || !pair[0] ||
        pair[0] > MAX_MODULE)
        return false;
    *variable = (struct trail){.root = TRAIL_MODULE_TLS, .module = pair[0], .offsets = {pair[1]}};
    return true;
}

bool machine_trace(const struct instruction_set *set, const struct memory *memory,
                   uint64_t function, unsigned loads, struct trail *result)
{
    /* Any other branch than a canary's guards against a VM that is not there yet, and either way
     * may be the guard. */
    for (int take_branches = 0; take_branches <= 1; take_branches++) {
        struct machine machine = {.memory = memory, .ip = function, .take_branches = take_branches};
        machine.registers[set->stack_pointer].root = TRAIL_STACK;
        machine.registers[set->argument] = trail_absolute(0);
        for (int steps = 0; steps < MACHINE_MAX_STEPS && !machine.returned && set->step(&machine);)
            steps++;
        *result = machine.registers[set->result];
        if (machine.returned && result->root != TRAIL_UNKNOWN && result->root != TRAIL_STACK &&
            result->loads >= loads)
            return true;
    }
    return false;
}
