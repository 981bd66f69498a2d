# Installing and packaging. docs/install.md describes it.

PREFIX ?= /usr/local
INSTALL ?= install

INSTALLED_PROGRAM := bin/rbpf
INSTALLED_man := share/man/man1/rbpf.1
INSTALLED_bash := share/bash-completion/completions/rbpf
ZSH_FUNCTIONS ?= share/zsh/site-functions
INSTALLED_zsh := $(ZSH_FUNCTIONS)/_rbpf
MANUALS := man bash zsh

installed = "$(DESTDIR)$(PREFIX)/$(INSTALLED_$1)"

.PHONY: install uninstall deb static $(MANUALS:%=install-%)
install: $(BUILD)/rbpf $(MANUALS:%=install-%)
	$(INSTALL) -D -m 755 $< $(call installed,PROGRAM)

# A program of this machine must print them.
MANUAL_SOURCE := $(if $(CROSS),$(BUILD)/host/rbpf,$(BUILD)/rbpf)

.PHONY: $(BUILD)/host/rbpf
$(BUILD)/host/rbpf:
	env -u CC -u AR -u SYSROOT MAKEFLAGS= $(MAKE) --silent --jobs $$(nproc) BUILD=$(@D) CFLAGS=-O0

# They are not kept in $(BUILD), where `sudo make install` would leave files of root's.
$(MANUALS:%=install-%): install-%: $(MANUAL_SOURCE)
	text=$$(packaging/manual/generate $< $*) && \
		printf '%s\n' "$$text" | $(INSTALL) -D -m 644 /dev/stdin $(call installed,$*)

uninstall:
	$(RM) $(foreach file,PROGRAM $(MANUALS),$(call installed,$(file)))

DEB_FOLDER ?= $(BUILD)
deb: $(BUILD)/rbpf
	MAKE="$(MAKE)" STRIP="$(STRIP)" packaging/make-deb $(VERSION) $(subst x86_64,amd64,$(ARCH)) \
		"$(DEB_FOLDER)" $(if $(CROSS),"$(SYSROOT)")

# The objects of the ordinary build serve, but for the one that loads libcurl. It comes before the
# archive, and so takes its namesake's place.
STATIC_OBJECTS := $(BUILD)/$(MAIN_SOURCE:.c=.o) $(BUILD)/static/http.o $(BUILD)/packaging/static.o

STATIC ?= $(BUILD)/rbpf-static
static: $(STATIC)
	@echo "$< has no 'agent --push', which needs the system's libcurl and TLS library."

$(BUILD)/static/http.o: user/agent/http.c $(BUILD)/commands
	@mkdir -p $(@D)
	$(COMPILE) -DWITHOUT_PUSH -MD -MP -c -o $@ $<

$(STATIC): private PIE := -static-pie
$(STATIC): $(STATIC_OBJECTS) $(BUILD)/librbpf.a
	$(LINK) -o $@ $^ $(LIBS) $$($(PKG_CONFIG) --static --libs libdw)

E2E_NEEDS += $(STATIC_OBJECTS)
