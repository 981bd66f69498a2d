#include "ruby/code.h"

#include "arch_machine.h"
#include "ruby/code_machine.h"

bool code_trace(const struct memory *memory, uint64_t function, unsigned loads,
                struct trail *result)
{
    return machine_trace(&ARCH_INSTRUCTIONS, memory, function, loads, result);
}

uint64_t code_result_for_zero(const struct memory *memory, uint64_t function)
{
    struct trail trail;
    return code_trace(memory, function, 0, &trail) ? trail_value(memory, &trail) : 0;
}
