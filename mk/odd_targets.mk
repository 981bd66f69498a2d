# The extension with which a test's Ruby wrecks itself. Lazy binding would need the heap.

E2E_NEEDS += $(BUILD)/native/corrupter.so

$(BUILD)/native/corrupter.so: tests/workloads/native/corrupter.c
	@mkdir -p $(@D)
	$(CC) -O2 -fPIC -shared -Wl,-z,now $(WARNINGS) -o $@ $<
