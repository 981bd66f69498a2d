# The built-in layouts: layouts/ARCH/RELEASE.c is compiled to BTF and embedded. `make layouts` rewrites
# those files from Ruby's headers.

OBJCOPY ?= objcopy
LAYOUT_BTF := $(patsubst %.c,$(BUILD)/%.btf,$(wildcard layouts/$(ARCH)/*.c))
LAYOUTS_OUT ?= layouts/$(ARCH)

GENERATED += $(BUILD)/generated/layouts.inc

$(BUILD)/layouts/%.btf: layouts/%.c layouts/prelude.h
	@mkdir -p $(@D)
	$(CLANG) -target bpf -g -Ilayouts -c -o $@.o $<
	$(OBJCOPY) -I elf64-little --dump-section .BTF=$@ $@.o

$(BUILD)/generated/layouts.inc: $(LAYOUT_BTF) tools/embed-layouts
	@mkdir -p $(@D)
	tools/embed-layouts $(LAYOUT_BTF) > $@

$(BUILD)/trim_layout: $(BUILD)/tools/trim_layout.o $(BUILD)/librbpf.a
	$(LINK) -o $@ $^ $(LIBS)

.PHONY: layouts
layouts: $(BUILD)/trim_layout
	tests/provision/rubies 2.6 2.7 3.1 3.2 3.3 3.4 4.0.2 4.0.6
	tools/make-layouts $< "$$(tests/provision/headers)" $(RBPF_TEST_CACHE)/rubies $(LAYOUTS_OUT)
