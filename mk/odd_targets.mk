# The extension with which a test's Ruby wrecks itself. Lazy binding would need the heap.

E2E_NEEDS += $(BUILD)/native/vandal.so

$(BUILD)/native/vandal.so: tests/workloads/native/vandal.c
	@mkdir -p $(@D)
	$(CC) -O2 -fPIC -shared -Wl,-z,now $(WARNINGS) -o $@ $<
