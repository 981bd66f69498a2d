# Which architecture rbpf is built for, and with which tools. docs/install.md describes it.
# rbpf reads registers and traces machine code. On any other machine it would build, and be wrong.

ARCHITECTURES := x86_64 arm64
TRIPLET_x86_64 := x86_64-linux-gnu
TRIPLET_arm64 := aarch64-linux-gnu

architecture_of = $(patsubst aarch64,arm64,$(firstword $(subst -, ,$1)))

HOST_ARCH := $(call architecture_of,$(shell uname -m))
MACHINE := $(shell $(CC) -dumpmachine 2>/dev/null || uname -m)
ARCH := $(call architecture_of,$(MACHINE))
OTHER_ARCHITECTURES := $(filter-out $(ARCH),$(ARCHITECTURES))
RBPF_TEST_CACHE ?= $(HOME)/.cache/rbpf-tests

refuse = $(if $(filter-out clean,$(or $(MAKECMDGOALS),all)),$(error $1))

ifeq ($(filter $(ARCH),$(ARCHITECTURES)),)
$(call refuse,rbpf supports only x86-64 (ARCH=x86_64) and arm64 (ARCH=arm64); this is $(ARCH): its stack \
	walkers know no other registers or machine code)
endif

ifneq ($(ARCH),$(HOST_ARCH))
CROSS := $(TRIPLET_$(ARCH))-
BUILD ?= build/$(ARCH)
SYSROOT ?= $(RBPF_TEST_CACHE)/$(ARCH)/sysroot
ifeq ($(origin CC),default)
CC := $(CROSS)gcc
endif
ifeq ($(origin AR),default)
AR := $(CROSS)ar
endif
PKG_CONFIG ?= PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(TRIPLET_$(ARCH))/pkgconfig \
	PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) pkg-config
SYSROOT_FLAGS := --sysroot=$(SYSROOT)

CROSS_ADVICE := $(if $(filter arm64,$(ARCH)),On Debian: packages/install arm64 && tests/provision/arm64 sysroot)
ifneq ($(call architecture_of,$(shell $(CC) -dumpmachine 2>/dev/null)),$(ARCH))
$(call refuse,'$(CC)' is no compiler for $(ARCH). $(CROSS_ADVICE))
endif
ifeq ($(wildcard $(SYSROOT)/usr/include/bpf/libbpf.h),)
$(call refuse,SYSROOT must hold the libraries for $(ARCH); $(SYSROOT) does not. $(CROSS_ADVICE))
endif
endif

OBJCOPY ?= $(CROSS)objcopy
STRIP ?= $(CROSS)strip

# Those of the files $1 that are not for another architecture.
for_this_architecture = $(filter-out $(foreach other,$(OTHER_ARCHITECTURES),%_$(other).c),$1)
