# `make bench` runs every file of tests/bench/parts, `make bench-NAME` one of them.
# docs/testing.md lists the variables that shorten a run.

BENCH_PARTS := $(patsubst tests/bench/parts/%.rb,%,$(wildcard tests/bench/parts/*.rb))
export BENCH_PROBE := $(abspath $(BUILD)/bench-probe)

$(BUILD)/bench-probe: $(BUILD)/tests/bench/probe.o
	$(LINK) -o $@ $^ -lbpf

# BASELINE names a commit, whose build some parts measure beside this one.
ifdef BASELINE
export BASELINE_RBPF := $(abspath $(BUILD)/baseline/$(BASELINE)/build/rbpf)
bench-needs: $(BASELINE_RBPF)

$(BASELINE_RBPF):
	mkdir -p $(BUILD)/baseline/$(BASELINE)
	git archive $(BASELINE) | tar -x -C $(BUILD)/baseline/$(BASELINE)
	$(MAKE) -C $(BUILD)/baseline/$(BASELINE) BUILD=build build/rbpf
endif

.PHONY: bench bench-needs $(BENCH_PARTS:%=bench-%)
bench-needs: $(BUILD)/rbpf $(BUILD)/bench-probe
	@packages/install build test
	@tests/provision/rails
	@tests/provision/peers
	@tests/provision/otlp

# One at a time, even under --jobs.
bench: bench-needs
	@for part in $(BENCH_PARTS); do $(AS_ROOT) $(RUBY) tests/bench/parts/$$part.rb || exit; done

$(BENCH_PARTS:%=bench-%): bench-%: bench-needs
	@$(AS_ROOT) $(RUBY) tests/bench/parts/$*.rb
