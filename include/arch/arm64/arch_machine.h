/* The machine whose programs this build can read. */
#pragma once

#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_NAME "arm64"
#define ARCH_INSTRUCTIONS arm64_instructions
#define ARCH_OPERANDS arm64_operands

/* A watchpoint traps before its store, which takes so many bytes of code. */
#define ARCH_STORE_AHEAD_OF_WATCHPOINT 4

/* The C library sets the first thread's pointer itself. The kernel sees it at the next context
 * switch. */
#define ARCH_THREAD_POINTER_LAGS true
