# `make lint` runs every check, `make format` mends what clang-format objects to. Other files in
# mk/ add a check with `lint: lint-NAME`.

CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy

C_FILES = $(shell find $(wildcard bpf include packaging tests tools user vmlinux) -name '*.[ch]' -not -path '*/node_modules/*')
SHELL_FILES = $(shell git grep -lIE --untracked '^(#!.*(/| )(ba)?sh$$|# shellcheck shell=)' -- ':!*.md')

.PHONY: lint lint-format lint-tidy lint-shell lint-ruby lint-python lint-layers format
lint: lint-format lint-tidy lint-shell lint-ruby lint-python lint-layers

lint-format:
	@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)

format:
	@$(CLANG_FORMAT) -i $(C_FILES)

lint-shell:
	@shellcheck --external-sources $(SHELL_FILES)

lint-ruby:
	@rubocop --lint --format emacs

lint-python:
	@pyflakes3 $(wildcard tests/support/*.py)

lint-layers: $(OBJECTS) $(BUILD)/$(MAIN_SOURCE:.c=.o)
	@$(RUBY) tests/layering.rb $^
	@# The linker takes the first of two such definitions in an archive, and says nothing.
	@! nm -g --defined-only $^ | awk 'NF == 3 { print $$3 " is defined twice" }' | sort | uniq -d | grep .

# A stamp for each source, so that only what changed is checked again.
# tools/headers/ compiles only against Ruby's private headers.
TIDIED := $(call for_this_architecture,$(filter-out tools/headers/%,$(filter %.c,$(C_FILES))))
TIDY_STAMPS := $(TIDIED:%=$(BUILD)/tidy/%.ok)
TIDY_CFLAGS = --target=$(TRIPLET_$(ARCH)) $(PROJECT_CFLAGS) $(CPPFLAGS)
$(BUILD)/tidy/%.bpf.c.ok: TIDY_CFLAGS = $(BPF_CFLAGS)
$(BUILD)/tidy/tests/workloads/%: TIDY_CFLAGS = -D_GNU_SOURCE \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags ruby))

lint-tidy: $(TIDY_STAMPS)

# The sources that differ from one architecture to another.
.PHONY: lint-tidy-architecture
lint-tidy-architecture: $(patsubst %,$(BUILD)/tidy/%.ok,$(BPF_SOURCES) \
	$(shell grep -lE '#include "(arch_|walk/(native_|ruby_thread))' $(SOURCES)) $(filter %_$(ARCH).c,$(SOURCES)))

.SECONDEXPANSION:
$(BUILD)/tidy/%.ok: % .clang-tidy | $$(GENERATED)
	@mkdir -p $(@D)
	@$(CLANG_TIDY) --quiet $< -- $(TIDY_CFLAGS) -fno-caret-diagnostics
	@$(CLANG) $(TIDY_CFLAGS) -w -MM -MP -MT $@ -MF $@.deps $<
	@touch $@

-include $(TIDY_STAMPS:=.deps)
