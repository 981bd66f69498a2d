# The tests' Ruby extension, with each amount of symbols that a library may come with.

CHAIN := $(BUILD)/native/debug/chain.so
CHAINS := $(foreach kind,debug plain stripped split,$(BUILD)/native/$(kind)/chain.so)

# These are made here, as an arm64 guest has no compiler or binutils.
CHAIN_LISTING := $(BUILD)/native/plain/chain.txt
PLUGINS := $(BUILD)/native/first.so $(BUILD)/native/second.so

SLOW_TESTS += native_rails native_kernels
E2E_NEEDS += $(CHAINS) $(CHAIN_LISTING) $(PLUGINS)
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

$(CHAIN_LISTING): $(BUILD)/native/plain/chain.so
	readelf --wide --sections --symbols --notes $< > $@

$(BUILD)/native/first.so: PADDING := 8
$(BUILD)/native/second.so: PADDING := 512
$(PLUGINS): $(BUILD)/native/%.so: tests/workloads/native/plugin.c
	@mkdir -p $(@D)
	$(CC) -O2 -fomit-frame-pointer -fPIC -shared -DNAME=$*_plugin -DPADDING=$(PADDING) -o $@ $<
