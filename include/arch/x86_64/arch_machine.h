/* The machine whose programs this build can read. */
#pragma once

#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_NAME "x86-64"
#define ARCH_INSTRUCTIONS x86_64_instructions
#define ARCH_OPERANDS x86_64_operands

/* A watchpoint traps once its store is done, so none of that instruction is left to run. */
#define ARCH_STORE_AHEAD_OF_WATCHPOINT 0

/* The kernel is told of a new thread pointer. */
#define ARCH_THREAD_POINTER_LAGS false
