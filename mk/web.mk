# The HTML report. Building it takes only sed; Node.js is for its lint and its tests.

# In the order in which they run. Joined into one module, they lose their imports and exports.
WEB_SCRIPTS := $(patsubst %,web/src/%.js,dom format clock data filters model paths tree search \
	change state derived navigation layout flame lanes lane_painter timeline sheet memory overview \
	header filter_bar controls keys method_rows methods detail main)
WEB_STYLES := $(patsubst %,web/src/styles/%.css,base toolbar graph tables methods overview narrow)

GENERATED += $(BUILD)/generated/page.html
$(BUILD)/user/export/html.o: $(BUILD)/generated/page.html

$(BUILD)/generated/page.js: $(WEB_SCRIPTS)
	@mkdir -p $(@D)
	sed -e '/^import .*;$$/d' -e '/^import /,/;$$/d' -e 's/^export //' $^ > $@

$(BUILD)/generated/page.html: web/src/page.html $(WEB_STYLES) $(BUILD)/generated/page.js
	sed $(WEB_STYLES:%=-e '/^ *<style>$$/r %') \
		-e '/^ *<script type="module">$$/r $(BUILD)/generated/page.js' $< > $@

.PHONY: lint-web web-tools
lint: lint-web
lint-web: web-tools
	@cd web && PATH="$(RBPF_TEST_CACHE)/tools/node/bin:$$PATH" npm run --silent lint

web-tools:
	@tests/provision/node
