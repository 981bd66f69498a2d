# Checks of the arm64 build from an x86-64 machine. docs/testing.md describes them.

ifeq ($(ARCH)-$(CROSS),x86_64-)

# The arguments of a make that cross-builds.
FOR_ARM64 := ARCH=arm64 BUILD=$(BUILD)/arm64

.PHONY: arm64-tools lint-arm64
arm64-tools:
	@packages/install build arm64
	@tests/provision/arm64 sysroot

lint: lint-arm64
lint-arm64: arm64-tools
	@$(MAKE) --no-print-directory $(FOR_ARM64) lint-tidy-architecture

# Of `make test-arm64`. TESTS, NAME and TEST_FLAGS narrow it as they do `make test-e2e`.
ARM64_KERNEL ?= 6.12
ARM64_RUBIES ?= system
ARM64_SECONDS ?= 7200
ARM64_TESTS := backtrace native_weave native_libraries wall waits gc_states context labels snapshot \
	snapshot_fibers heap alloc stat poll arm64_guest
ARM64_CHOSEN = $(if $(filter file,$(origin TESTS)),$(ARM64_TESTS),$(TESTS))

.PHONY: provision-arm64 build-arm64 test-arm64
provision-arm64: arm64-tools
	@packages/install test-arm64
	@tests/provision/arm64 debian-13 $(ARM64_RUBIES:%=rubies/%)
	@tests/provision/kernels arm64-$(ARM64_KERNEL)

build-arm64: provision-arm64
	@$(MAKE) --no-print-directory $(FOR_ARM64) e2e-needs $(if $(filter arm64_guest,$(ARM64_CHOSEN)),static deb)

# The guest has no gdb, Go, Rails, Async or second CPU, so it leaves out the tests that need those.
test-arm64: build-arm64
	tests/vm/run --timeout $(ARM64_SECONDS) arm64-$(ARM64_KERNEL) \
		env RBPF=$(abspath $(BUILD)/arm64/rbpf) RBPF_TEST_CACHE=$(RBPF_TEST_CACHE)/arm64 RUBIES='$(ARM64_RUBIES)' \
		GUEST_PACKAGES=$(RBPF_TEST_CACHE)/arm64/debian-13/var/lib/dpkg \
		ruby $(ARM64_CHOSEN:%=-r./tests/e2e/%_test.rb) -e '' -- \
		--exclude '/gdb|pprof|rails|async|PollTest.*(possible|known_split)/' $(if $(NAME),--name '$(NAME)') $(TEST_FLAGS)

endif
