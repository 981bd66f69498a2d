# BPF programs. bpf/NAME.bpf.c becomes the skeleton NAME.skel.h, with the object inside it.

MULTIARCH := $(shell $(CC) -print-multiarch 2>/dev/null)
BPF_CFLAGS := -target bpf -mcpu=v3 -O2 -g -std=gnu11 -Iinclude -Iinclude/arch/$(ARCH) \
	-Ibpf -Ibpf/arch/$(ARCH) -Ivmlinux -Ivmlinux/$(ARCH) $(SYSROOT_FLAGS) \
	-idirafter $(SYSROOT)/usr/include/$(MULTIARCH) -Wall -Wextra -Werror -Wshadow
BPF_SOURCES := $(wildcard bpf/*.bpf.c)

SKELETONS := $(BPF_SOURCES:bpf/%.bpf.c=$(BUILD)/generated/%.skel.h)

GENERATED += $(SKELETONS)
.SECONDARY: $(SKELETONS) $(BPF_SOURCES:%.c=$(BUILD)/%.o)

$(BUILD)/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_CFLAGS) -MD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.debug $<
	$(BPFTOOL) gen object $@ $@.debug

$(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name $*_bpf > $@
