# Builds with ASan and UBSan, each in a folder of its own. docs/testing.md describes both targets.
#
#   make test-sanitized SANITIZED_TESTS="record wall"
#   make fuzz FUZZ_SECONDS=30 FUZZERS="pprof ruby_memory"

SANITIZED := $(BUILD)/sanitized
FUZZED := $(BUILD)/fuzzers
export UBSAN_OPTIONS ?= halt_on_error=1:exitcode=99:print_stacktrace=1

# The arguments of a make that builds in folder $1, with the further flags $2.
sanitizing = BUILD=$1 CC=$(CLANG) MULTIARCH=$(MULTIARCH) \
	CFLAGS="-O2 -g -fno-omit-frame-pointer -fsanitize=address,undefined $2"
WITH_SANITIZERS = $(call sanitizing,$(SANITIZED))
WITH_COVERAGE = $(call sanitizing,$(FUZZED),-fsanitize=fuzzer-no-link)

# The emulated kernels are too slow for ASan, and the others test the ordinary build's files.
SANITIZED_TESTS ?= $(filter-out kernels native_kernels kernel_limits install action hardening,$(ALL_TESTS))
FUZZERS ?= $(patsubst tests/fuzz/%_fuzzer.c,%,$(wildcard tests/fuzz/*_fuzzer.c))
FUZZ_SECONDS ?= 600

.PHONY: test-sanitized fuzz
test-sanitized:
	packages/install sanitize
	LSAN_OPTIONS=malloc_context_size=2:suppressions=$(abspath tests/unit/leaks.txt) \
		$(MAKE) --jobs $(shell nproc) $(WITH_SANITIZERS) all test-unit
	ASAN_OPTIONS=exitcode=99 $(MAKE) $(WITH_SANITIZERS) test-e2e \
		RBPF=$(abspath $(SANITIZED)/rbpf) RUBIES="$(QUICK_RUBIES)" TESTS="$(SANITIZED_TESTS)"

fuzz: $(BUILD)/rbpf $(CHAIN)
	packages/install sanitize
	$(MAKE) $(WITH_COVERAGE) $(FUZZERS:%=$(FUZZED)/%_fuzzer)
	$(RUBY) tests/fuzz/seed.rb $(BUILD)/rbpf $(CHAIN) $(BUILD)/fuzz
	for name in $(FUZZERS); do \
		FUZZ_RUBY=$${FUZZ_RUBY:-$(RUBY)} $(FUZZED)/$${name}_fuzzer -max_total_time=$(FUZZ_SECONDS) \
			-timeout=20 -malloc_limit_mb=512 -close_fd_mask=2 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
			-artifact_prefix=$(BUILD)/fuzz/$$name- $(BUILD)/fuzz/$$name || exit; \
	done

.PRECIOUS: $(BUILD)/tests/fuzz/%.o
$(BUILD)/%_fuzzer: $(BUILD)/tests/fuzz/%_fuzzer.o $(BUILD)/tests/fuzz/fuzz.o $(BUILD)/librbpf.a
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)
