# The tests' Ruby extension, with each amount of symbols that a library may come with.

CHAIN := $(BUILD)/native/debug/chain.so
CHAINS := $(foreach kind,debug plain stripped split,$(BUILD)/native/$(kind)/chain.so)

SLOW_TESTS += native_rails native_kernels
E2E_NEEDS += $(CHAINS)
test-unit: $(CHAINS)

$(CHAIN): tests/workloads/native/chain.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -fomit-frame-pointer -fPIC -shared -Wl,--build-id $(WARNINGS) -o $@ $<

$(BUILD)/native/plain/chain.so: $(CHAIN)
	@mkdir -p $(@D)
	$(OBJCOPY) --strip-debug $< $@

$(BUILD)/native/stripped/chain.so: $(CHAIN)
	@mkdir -p $(@D)
	$(OBJCOPY) --strip-all $< $@

$(BUILD)/native/split/chain.so: $(CHAIN)
	@mkdir -p $(@D)
	$(OBJCOPY) --only-keep-debug --compress-debug-sections $< $@.debug
	$(OBJCOPY) --strip-all --add-gnu-debuglink=$@.debug $< $@
