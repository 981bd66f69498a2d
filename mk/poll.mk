# The launcher with which the poll sampler's tests deny themselves BPF.

E2E_NEEDS += $(BUILD)/native/deny

$(BUILD)/native/deny: tests/workloads/native/deny.c
	@mkdir -p $(@D)
	$(CC) -O2 $(WARNINGS) -o $@ $<
