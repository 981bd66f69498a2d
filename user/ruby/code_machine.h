/*
 * Follows a function through the few instructions that compilers use for it, optimising or not.
 * Registers hold trails instead of numbers. Any other instruction ends the attempt.
 */
#pragma once

#include "ruby/code_trail.h"

#define MACHINE_MAX_STEPS 200
#define MACHINE_MAX_STORES (2 * MACHINE_MAX_STEPS) /* a step makes at most two */

struct stack_store {
    uint64_t offset; /* from the stack pointer at the function's entry */
    size_t size;
    struct trail value;
};

struct machine {
    const struct memory *memory;
    uint64_t ip; /* of the next instruction */
    struct trail registers[32];
    struct trail tested;    /* what the last comparison asked to be zero or not */
    bool found_equal;       /* it was of a canary and its copy */
    bool argument_is_fresh; /* the last instruction put an address into the first argument */

    /* The rest is for the functions below. */
    bool take_branches;
    bool returned;
    struct stack_store stores[MACHINE_MAX_STORES]; /* oldest first */
    unsigned store_count;
    unsigned depth;
    uint64_t returns[8];
};

struct instruction_set {
    unsigned stack_pointer, argument, result; /* registers */
    bool (*step)(struct machine *machine);    /* false at an instruction that it does not know */
};

/* A build has only its own, but for the unit tests. */
extern const struct instruction_set x86_64_instructions, arm64_instructions;

/* As code_trace(). The function's first argument is zero. */
bool machine_trace(const struct instruction_set *set, const struct memory *memory,
                   uint64_t function, unsigned loads, struct trail *result);

uint64_t machine_number(const struct machine *machine, struct trail trail);

struct trail machine_load(const struct machine *machine, struct trail place, size_t size);

/* Only the stack is remembered. */
void machine_store(struct machine *machine, struct trail place, size_t size, struct trail value);

/* After a store to some unknown place in it. */
void machine_forget_stack(struct machine *machine);

/* Of two registers or places. Any other comparison must clear `found_equal`. */
void machine_compare(struct machine *machine, struct trail a, struct trail b);

enum condition {
    IF_EQUAL,
    IF_NOT_EQUAL,
    IF_OTHER,
};

void machine_branch(struct machine *machine, enum condition condition, uint64_t target);

/* False if calls nest too deeply. The return address is kept apart from the stack. */
bool machine_call(struct machine *machine, uint64_t function);
void machine_return(struct machine *machine);

/*
 * The thread-local variable that a module's number and an offset name, which ld.so has put at
 * `address`. False if they are no such pair.
 */
bool machine_module_variable(const struct machine *machine, uint64_t address,
                             struct trail *variable);
