# What the benchmarks of the reports need.

export BENCH_SYNTHETIC := $(abspath $(BUILD)/bench-synthetic)

$(BUILD)/bench-synthetic: $(BUILD)/tests/bench/synthetic.o $(BUILD)/librbpf.a
	$(LINK) -o $@ $^ $(LIBS)

bench-needs: $(BUILD)/bench-synthetic web-tools
