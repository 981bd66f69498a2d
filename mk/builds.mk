# The tests' Ruby extension as distributions pack it: with MiniDebugInfo, and with DWARF in zstd, in
# the library itself or in a debug file and a dwz file.

test-unit: $(foreach kind,mini zstd zstd-split,$(BUILD)/native/$(kind)/chain.so)

$(BUILD)/native/mini/chain.so: $(BUILD)/native/debug/chain.so tests/support/strip-to-mini-debug-info
	@mkdir -p $(@D)
	tests/support/strip-to-mini-debug-info $< $@

$(BUILD)/native/zstd/chain.so: $(BUILD)/native/debug/chain.so
	@mkdir -p $(@D)
	objcopy --compress-debug-sections=zstd $< $@

# The same code as the others, but dwz cannot read clang's DWARF 5.
$(BUILD)/native/zstd-split/chain.so: tests/workloads/native/chain.c
	@mkdir -p $(@D)
	$(CC) -O2 -gdwarf-4 -fomit-frame-pointer -fPIC -shared -Wl,--build-id -o $@ $<
	objcopy --only-keep-debug $@ $@.debug
	cp $@.debug $(@D)/twin
	dwz --multifile $(@D)/shared.debug --multifile-name /zstd-split/shared.debug $@.debug $(@D)/twin
	objcopy --compress-debug-sections=zstd $(@D)/shared.debug
	objcopy --compress-debug-sections=zstd $@.debug
	objcopy --strip-all --add-gnu-debuglink=$@.debug $@
