# Criterion unit tests: every tests/unit/*.c, linked against the product's own objects.

UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(BUILD)/librbpf.a
	$(LINK) -o $@ $^ $(LIBS) -lcriterion

.PHONY: test-unit
test-unit: $(BUILD)/unit-tests
	$(BUILD)/unit-tests $(UNIT_FLAGS)
