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

endif
