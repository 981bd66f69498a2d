# `make calibrate` measures how often `rbpf check` is right. Each part goes on where it stopped.
# docs/performance.md describes it.

CALIBRATION ?= $(BUILD)/calibration
CALIBRATION_CHECKS ?= 20
CALIBRATION_RUNS ?= 320
CONDITIONS := quiet loaded

$(BUILD)/replay: $(BUILD)/tests/calibrate/replay.o $(BUILD)/librbpf.a
	$(LINK) -o $@ $^ $(LIBS)

.PHONY: calibrate calibrate-checks calibrate-turns calibrate-replay
calibrate:
	@$(MAKE) --no-print-directory calibrate-checks
	@$(MAKE) --no-print-directory calibrate-turns

calibrate-checks: $(BUILD)/rbpf
	@tests/provision/rails
	@$(AS_ROOT) $(RUBY) tests/calibrate/checks.rb $(CALIBRATION)/checks.jsonl $(CALIBRATION_CHECKS) '$(ONLY)'
	@$(RUBY) tests/calibrate/score.rb $(CALIBRATION)/checks.jsonl

calibrate-turns: $(BUILD)/rbpf
	@for condition in $(CONDITIONS); do \
		$(AS_ROOT) $(RUBY) tests/calibrate/collect.rb $(CALIBRATION)/$$condition $$condition \
			$(CALIBRATION_RUNS) || exit; \
	done
	@$(MAKE) --no-print-directory calibrate-replay

calibrate-replay: $(BUILD)/replay
	@for condition in $(CONDITIONS); do \
		printf '\n%s: ' $$condition; $(BUILD)/replay $(CALIBRATION)/$$condition || exit; \
	done
