# Builds with ASan and UBSan, each in a folder of its own. docs/testing.md describes the targets.
#
#   make test-sanitized SANITIZED_TESTS="record wall"
#   make test-fuzzers
#   make fuzz FUZZ_SECONDS=30 FUZZERS="pprof ruby_memory"

SANITIZED := $(BUILD)/sanitized
FUZZED := $(BUILD)/fuzzers
export UBSAN_OPTIONS ?= halt_on_error=1:exitcode=99:print_stacktrace=1

# The arguments of a make that builds in folder $1, with the further flags $2.
sanitizing = BUILD=$1 CC=$(CLANG) MULTIARCH=$(MULTIARCH) \
	CFLAGS="-O2 -g -fno-omit-frame-pointer -fsanitize=address,undefined $2"

# Counting edges costs little, and lets the fuzzers of test-fuzzers use the same objects as the other
# tests. `make fuzz` also traces comparisons, which would slow those tests down.
EDGE_COUNTERS := -fsanitize-coverage=inline-8bit-counters -fsanitize-coverage=pc-table
WITH_SANITIZERS = $(call sanitizing,$(SANITIZED),$(EDGE_COUNTERS))
WITH_COVERAGE = $(call sanitizing,$(FUZZED),-fsanitize=fuzzer-no-link)

# The emulated kernels are too slow for ASan, rails_leak runs the code of shorter tests again, page
# only drives browsers, and the others test the ordinary build's files.
UNSANITIZED_TESTS := kernels native_kernels kernel_limits rails_leak page install action hardening
SANITIZED_TESTS ?= $(filter-out $(UNSANITIZED_TESTS),$(ALL_TESTS))
FUZZERS ?= $(patsubst tests/fuzz/%_fuzzer.c,%,$(wildcard tests/fuzz/*_fuzzer.c))
FUZZ_SECONDS ?= 600
FUZZ_RUNS ?= 3000

.PHONY: test-sanitized test-fuzzers fuzz
test-sanitized:
	packages/install sanitize
	LSAN_OPTIONS=malloc_context_size=2:suppressions=$(abspath tests/unit/leaks.txt) \
		$(MAKE) --jobs $(shell nproc) $(WITH_SANITIZERS) all test-unit
	ASAN_OPTIONS=exitcode=99 $(MAKE) $(WITH_SANITIZERS) test-e2e \
		RBPF=$(abspath $(SANITIZED)/rbpf) RUBIES="$(QUICK_RUBIES)" TESTS="$(SANITIZED_TESTS)"

# Runs the fuzzers that were built in folder $1, on corpora in folder $2, with the further flags $3.
define run_fuzzers
$(RUBY) tests/fuzz/seed.rb $(BUILD)/rbpf $(CHAIN) $2
@for name in $(FUZZERS); do \
	echo "Fuzzing $$name"; \
	FUZZ_RUBY=$${FUZZ_RUBY:-$(RUBY)} FUZZ_ROOT=$(abspath $2/root) $1/$${name}_fuzzer $3 \
		-timeout=20 -malloc_limit_mb=512 -close_fd_mask=2 -verbosity=0 -print_funcs=0 \
		-artifact_prefix=$2/$$name- $2/$$name || exit; \
done
endef

test-fuzzers: $(BUILD)/rbpf $(CHAIN)
	packages/install sanitize
	$(MAKE) --jobs $(shell nproc) $(WITH_SANITIZERS) $(FUZZERS:%=$(SANITIZED)/%_fuzzer)
	$(RM) -r $(SANITIZED)/fuzz
	$(call run_fuzzers,$(SANITIZED),$(SANITIZED)/fuzz,-seed=1 -runs=$(FUZZ_RUNS) -reload=0)

fuzz: $(BUILD)/rbpf $(CHAIN)
	packages/install sanitize
	$(MAKE) $(WITH_COVERAGE) $(FUZZERS:%=$(FUZZED)/%_fuzzer)
	$(call run_fuzzers,$(FUZZED),$(BUILD)/fuzz,-max_total_time=$(FUZZ_SECONDS) -print_final_stats=1)

.SECONDARY: $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/*.c))
FUZZER_NEEDS = $(BUILD)/tests/fuzz/fuzz.o $(BUILD)/librbpf.a
LINK_FUZZER = $(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

$(BUILD)/%_fuzzer: $(BUILD)/tests/fuzz/%_fuzzer.o $(FUZZER_NEEDS)
	$(LINK_FUZZER)

$(BUILD)/elf_%_fuzzer: $(BUILD)/tests/fuzz/elf_%_fuzzer.o $(BUILD)/tests/fuzz/elf_input.o $(FUZZER_NEEDS)
	$(LINK_FUZZER)
