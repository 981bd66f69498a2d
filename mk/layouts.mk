# The built-in layouts: layouts/ARCH/RELEASE.c is compiled to BTF and embedded. `make layouts` rewrites
# those files from Ruby's headers, for every architecture, and `make layouts-ARCH` for one. LAYOUTS_OUT
# names another folder, for those of one architecture.

LAYOUT_BTF := $(patsubst %.c,$(BUILD)/%.btf,$(wildcard layouts/$(ARCH)/*.c))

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

.PHONY: layouts $(ARCHITECTURES:%=layouts-%)
layouts: $(addprefix layouts-,$(if $(LAYOUTS_OUT),$(ARCH),$(ARCHITECTURES)))

$(ARCHITECTURES:%=layouts-%): layouts-%: $(BUILD)/trim_layout
	@command -v $(TRIPLET_$*)-gcc >/dev/null || \
		{ echo "The layouts for $* take $(TRIPLET_$*)-gcc. See packages/arm64.txt." >&2; exit 1; }
	tests/provision/rubies 2.6 2.7 3.1 3.2 3.3 3.4 4.0.2 4.0.6
	tools/make-layouts $< "$$(tests/provision/headers)" $(RBPF_TEST_CACHE)/rubies $(TRIPLET_$*) \
		$(or $(LAYOUTS_OUT),layouts/$*) $(MUSL_HEADERS_$*)

# There a mutex has 48 bytes in glibc, and 40 in musl.
MUSL_HEADERS_arm64 := $(RBPF_TEST_CACHE)/arm64/sysroot/usr/include/aarch64-linux-musl

.PHONY: musl-headers-arm64
layouts-arm64: musl-headers-arm64
musl-headers-arm64:
	tests/provision/arm64 sysroot
