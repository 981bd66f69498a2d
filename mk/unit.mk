# Criterion unit tests: every tests/unit/*.c, linked against the product's own objects.

UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))

# The tracers of the other architectures are tested here too.
UNIT_OBJECTS += $(OTHER_ARCHITECTURES:%=$(BUILD)/user/ruby/code_%.o)
UNIT_OBJECTS += $(OTHER_ARCHITECTURES:%=$(BUILD)/user/ruby/operands_%.o)

# What they are tested on: anchors/ARCH.COMPILER.LEVEL.KIND, where FLAGS_KIND are further flags.
FLAGS_plain := -fno-pie -fno-stack-protector
FLAGS_guarded := -fPIC -fstack-protector-all
FLAGS_cet := -fPIC -fcf-protection -fno-omit-frame-pointer -fno-plt -march=x86-64-v3
FLAGS_zen := -fPIC -march=znver3
FLAGS_v4 := -fPIC -march=x86-64-v4
FLAGS_signed := -fPIC -mbranch-protection=pac-ret+leaf+bti -fno-omit-frame-pointer
FLAGS_neoverse := -fPIC -mbranch-protection=pac-ret+leaf+b-key -mcpu=neoverse-v1
KINDS_x86_64 := plain guarded cet zen v4
KINDS_arm64 := plain guarded signed neoverse
ANCHORS := $(foreach arch,$(ARCHITECTURES),$(foreach compiler,gcc clang,$(foreach level,O0 O1 O2 O3 Os, \
	$(KINDS_$(arch):%=$(BUILD)/anchors/$(arch).$(compiler).$(level).%))))

anchor_part = $(word $1,$(subst ., ,$*))
anchor_compiler_gcc = $(TRIPLET_$(call anchor_part,1))-gcc
anchor_compiler_clang = $(CLANG) --target=$(TRIPLET_$(call anchor_part,1))

$(ANCHORS): $(BUILD)/anchors/%: tests/workloads/native/anchors.c tests/workloads/native/anchors.h
	@mkdir -p $(@D)
	$(anchor_compiler_$(call anchor_part,2)) -$(call anchor_part,3) $(FLAGS_$(call anchor_part,4)) \
		-ffreestanding -nostdlib -static -Wl,--entry=anchor_cases -o $@ $<

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(BUILD)/librbpf.a
	$(LINK) -o $@ $^ $(LIBS) -lcriterion

.PHONY: test-unit
test-unit: $(BUILD)/unit-tests $(ANCHORS)
	$(BUILD)/unit-tests $(UNIT_FLAGS)
