# The test suite. docs/testing.md describes it.
#
#   make test                         everything, after installing what it needs
#   make test-quick                   unit tests, and end-to-end tests on two Rubies
#   make test-e2e TESTS=rails NAME=/yjit/ RUBIES=3.4,system

RUBY ?= /usr/bin/ruby
RBPF ?= $(abspath $(BUILD)/rbpf)
export RBPF_TEST_CACHE RBPF RUBIES

# Loading BPF programs takes root.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env env "PATH=$$PATH:/usr/sbin")

ALL_TESTS := $(filter-out arm64_guest,$(patsubst tests/e2e/%_test.rb,%,$(wildcard tests/e2e/*_test.rb)))
SLOW_TESTS += rails kernels agent kernel_limits frameworks rails_context query_secrets rails_leak \
	peers push service_names systemd
TESTS ?= $(ALL_TESTS)
QUICK_RUBIES := system 3.4

.PHONY: test test-quick test-e2e e2e-needs provision
test: provision
	$(MAKE) --jobs $(shell nproc) all test-unit
	$(MAKE) test-e2e

test-quick:
	packages/install build test arm64
	tests/provision/rubies $(QUICK_RUBIES)
	$(MAKE) test-unit
	$(MAKE) test-e2e RUBIES="$(QUICK_RUBIES)" TESTS="$(filter-out $(SLOW_TESTS),$(ALL_TESTS))"

# E2E_NEEDS lists further files, made by rules in mk/, that end-to-end tests use.
.SECONDEXPANSION:
e2e-needs: $(BUILD)/rbpf $$(E2E_NEEDS)
test-e2e: e2e-needs
	$(AS_ROOT) $(RUBY) -w $(TESTS:%=-r./tests/e2e/%_test.rb) -e '' -- \
		$(if $(NAME),--name '$(NAME)') $(TEST_FLAGS)

provision:
	packages/install build test arm64
	tests/provision/all
