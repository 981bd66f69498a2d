# `make` writes build/rbpf. Each file in mk/ adds the targets of one job.

include mk/architecture.mk

BUILD ?= build
VERSION := 0.1.0

CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
# On arm64 a char would be unsigned, unlike in BPF, with which the loader shares code.
PROJECT_CFLAGS := -std=gnu11 -fsigned-char $(SYSROOT_FLAGS) -D_GNU_SOURCE \
	-DRBPF_VERSION='"$(VERSION)"' -DBUILD_DIR='"$(BUILD)"' \
	-Iuser -Iinclude -Iinclude/arch/$(ARCH) -isystem $(BUILD)/generated $(WARNINGS)

LIBS += -lbpf
LIBS += -ldw -lelf -liberty
LIBS += -lncursesw -ltinfo
LIBS += -ljansson
LIBS += -llzma -lzstd -lz -lm

COMPILE = $(CC) $(PROJECT_CFLAGS) $(HARDEN_CFLAGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(SYSROOT_FLAGS) $(PIE) $(HARDEN_LDFLAGS) $(CFLAGS) $(LDFLAGS)

MAIN_SOURCE := user/cmd/main.c
SOURCES := $(filter-out $(MAIN_SOURCE),$(call for_this_architecture,$(wildcard user/*/*.c)))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

.DELETE_ON_ERROR:
.PHONY: all clean
all: $(BUILD)/rbpf

include $(filter-out mk/architecture.mk,$(sort $(wildcard mk/*.mk)))

$(BUILD)/rbpf: $(BUILD)/$(MAIN_SOURCE:.c=.o) $(BUILD)/librbpf.a
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/librbpf.a: $(OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

# GENERATED lists the files, made by rules in mk/, that sources include.
$(BUILD)/%.o: %.c $(BUILD)/commands | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) -MD -MP -c -o $@ $<

# This file changes when a flag does, and so has every object built again.
COMMANDS := $(strip $(COMPILE) $(LINK))
ifneq ($(COMMANDS),$(strip $(file <$(BUILD)/commands)))
.PHONY: $(BUILD)/commands
endif
$(BUILD)/commands:
	@mkdir -p $(@D)
	@printf '%s\n' '$(subst ','\'',$(COMMANDS))' > $@

clean:
	$(RM) -r $(BUILD)

-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d)
