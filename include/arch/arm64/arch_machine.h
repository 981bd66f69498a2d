/* The machine whose programs this build can read. */
#pragma once

#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_NAME "arm64"
#define ARCH_INSTRUCTIONS arm64_instructions
