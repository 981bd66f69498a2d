# `make calibrate` measures how often `rbpf check` is right. It takes about 25 minutes, and goes on
# where it stopped. docs/performance.md describes it.

CALIBRATION ?= $(BUILD)/calibration
CALIBRATION_RUNS ?= 320
CONDITIONS := quiet loaded

$(BUILD)/replay: $(BUILD)/tests/calibrate/replay.o $(BUILD)/librbpf.a
	$(LINK) -o $@ $^ $(LIBS)

.PHONY: calibrate calibrate-replay calibrate-live calibrate-rails
calibrate: $(BUILD)/rbpf
	@for condition in $(CONDITIONS); do \
		$(AS_ROOT) $(RUBY) tests/calibrate/collect.rb $(CALIBRATION)/$$condition $$condition \
			$(CALIBRATION_RUNS) || exit; \
	done
	@$(MAKE) --no-print-directory calibrate-replay
	@$(MAKE) --no-print-directory calibrate-live
	@$(MAKE) --no-print-directory calibrate-rails

calibrate-replay: $(BUILD)/replay
	@for condition in $(CONDITIONS); do \
		printf '\n%s: ' $$condition; $(BUILD)/replay $(CALIBRATION)/$$condition || exit; \
	done

calibrate-live: $(BUILD)/rbpf
	@$(AS_ROOT) $(RUBY) tests/calibrate/live.rb

calibrate-rails: $(BUILD)/rbpf
	@tests/provision/rails
	@$(AS_ROOT) $(RUBY) tests/calibrate/rails.rb --max-time 3m
