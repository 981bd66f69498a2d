# rbpf reads x86-64 registers and traces x86-64 code. Elsewhere it would build, and be wrong.

MACHINE := $(shell $(CC) -dumpmachine 2>/dev/null || uname -m)

ifeq ($(filter x86_64%,$(MACHINE)),)
ifneq ($(MAKECMDGOALS),clean)
$(error rbpf supports only x86-64, and this is $(MACHINE): its stack walkers know no other registers or machine code)
endif
endif
