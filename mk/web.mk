# The HTML report. Building it takes only sed; Node.js is for its lint and its tests.

# In the order in which they run. Joined into one module, they lose their imports and exports.
WEB_SCRIPTS := $(patsubst %,web/src/%.js,dom format data model tree change state flame timeline \
	methods controls main)

GENERATED += $(BUILD)/generated/page.html
$(BUILD)/user/export/html.o: $(BUILD)/generated/page.html

$(BUILD)/generated/page.js: $(WEB_SCRIPTS)
	@mkdir -p $(@D)
	sed -e '/^import .*;$$/d' -e '/^import /,/;$$/d' -e 's/^export //' $^ > $@

$(BUILD)/generated/page.html: web/src/page.html web/src/page.css $(BUILD)/generated/page.js
	sed -e '/^ *<style>$$/r web/src/page.css' \
		-e '/^ *<script type="module">$$/r $(BUILD)/generated/page.js' $< > $@

.PHONY: lint-web web-tools
lint: lint-web
lint-web: web-tools
	@cd web && PATH="$(RBPF_TEST_CACHE)/tools/node/bin:$$PATH" npm run --silent lint

web-tools:
	@tests/provision/node
