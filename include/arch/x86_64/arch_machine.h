/* The machine whose programs this build can read. */
#pragma once

#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_NAME "x86-64"
#define ARCH_INSTRUCTIONS x86_64_instructions
