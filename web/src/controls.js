// The header, the toolbar and the keys that work anywhere on the page.
import { SIDE, changeLegend, offerSides } from "./change.js";
import { byId, element, showLegend } from "./dom.js";
import { formatColour, formatCount, formatPercent } from "./format.js";
import { addTo, formatValue, valueOfRow } from "./model.js";

/**
 * @typedef {import("./state.js").View} View
 * @typedef {import("./model.js").Slice} Slice
 */

/** @param {string} selector */
function buttonsIn(selector) {
  return /** @type {HTMLButtonElement[]} */ ([...document.querySelectorAll(`${selector} > button`)]);
}

/** @param {string} id */
function openDialog(id) {
  /** @type {HTMLDialogElement} */ (byId(id)).showModal();
}

export class Controls {
  /** @type {HTMLSelectElement[]} */
  filters = [];

  /**
   * @param {import("./data.js").Profile} profile
   * @param {() => View} view
   * @param {import("./state.js").Update} update
   */
  constructor(profile, view, update) {
    this.profile = profile;
    this.view = view;
    this.update = update;
    this.search = /** @type {HTMLInputElement} */ (byId("search"));
    this.search.addEventListener("input", () => update({ search: this.search.value }));
    this.#describeRecording();
    byId("idle").hidden = !profile.rows.idle.includes(1);
    this.#offerMetrics();
    this.#listenToButtons();
    document.addEventListener("keydown", (event) => this.#pressed(event));
  }

  /**
   * @param {string} key
   * @param {string | undefined} value undefined for all
   */
  filter(key, value) {
    const where = { ...this.view().where, [key]: value ?? "" };
    if (value === undefined) delete where[key];
    this.update({ where }, { remember: true });
  }

  #describeRecording() {
    const { title, facts, counters, lost, notes, categories, difference, metric } = this.profile;
    document.title = `${title} - rbpf`;
    byId("title").textContent = byId("title").title = title;
    byId("fact-list").append(
      ...[...facts, ...counters].flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
    );
    const warnings = [lost && `${formatCount(lost)} lost`, notes && `${notes} ${notes > 1 ? "notes" : "note"}`].filter(
      Boolean,
    );
    if (warnings.length)
      Object.assign(byId("show-facts"), { className: "warning", textContent: `Recording: ${warnings.join(", ")}` });
    const legend = difference ? changeLegend(metric) : categories;
    showLegend(
      "legend",
      legend.map(({ name, colour }) => ({ name, colour: formatColour(colour) })),
    );
  }

  #offerMetrics() {
    const { metrics } = this.profile;
    byId("metrics").hidden = metrics.length < 2;
    for (const { name, title } of metrics) {
      const button = element("button", { value: name }, title);
      button.onclick = () => this.update({ metric: name, span: [], zoom: [] }, { remember: true });
      byId("metrics").append(button);
    }
  }

  /**
   * A menu for each key that has more than one value.
   * @param {{rowWeights: Float64Array, total: number}} whole the profile with no filter
   */
  offerFilters({ rowWeights, total }) {
    const { profile } = this;
    const labelKeys = new Set(profile.labels.slice(1).map(({ key }) => `label.${key}`));
    const byWork = new Set();
    /** @type {Record<string, (value: number) => string>} */
    const titles = {
      process: (process) => profile.processes[process],
      thread: (thread) => `${profile.threads[thread].name} in ${profile.threads[thread].pid || "unknown process"}`,
    };
    this.filters = [...profile.workKeys, "process", "thread", "state", ...labelKeys].flatMap((key) => {
      const valueOf = valueOfRow(profile, key);
      /** @type {Map<string, number>} */
      const sums = new Map();
      rowWeights.forEach((weight, row) => addTo(sums, valueOf(row), weight));
      if (sums.size < 2) return [];
      const name = key.replace(/^label\./, "");
      const isTaken = name !== key && byWork.has(name);
      if (profile.workKeys.includes(key)) byWork.add(key);
      const word = isTaken ? key : name;
      const menu = element("select", { name: key, title: word });
      menu.append(new Option(`Any ${word}`, "*"));
      for (const [value, sum] of [...sums].sort((a, b) => b[1] - a[1])) {
        const title = titles[key]?.(Number(value)) ?? (value || "(none)");
        menu.append(new Option(`${title} (${formatPercent(sum, total)})`, value));
      }
      if (profile.difference && key === SIDE) offerSides(menu);
      menu.addEventListener("change", () => this.filter(key, menu.selectedIndex ? menu.value : undefined));
      return [menu];
    });
    byId("filters").replaceChildren(...this.filters);
  }

  #listenToButtons() {
    const { view, update } = this;
    const remember = { remember: true };
    /** @type {Record<string, () => void>} */
    const actions = {
      invert: () => update({ invert: !view().invert, zoom: [] }, remember),
      fold: () => update({ fold: !view().fold }),
      idle: () => update({ idle: !view().idle, zoom: [] }, remember),
      reset: () => update({ zoom: [], search: "", method: 0, span: [], where: {} }, remember),
      theme: () => update({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }),
      "show-facts": () => openDialog("facts"),
      "show-help": () => openDialog("help"),
    };
    for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
    for (const button of buttonsIn("#frames")) button.onclick = () => update({ frames: button.value }, remember);
    for (const button of buttonsIn("#table-kind")) button.onclick = () => update({ table: button.value });
    for (const button of buttonsIn("th")) {
      button.onclick = () => update({ sort: view().sort === button.value ? `-${button.value}` : button.value });
    }
  }

  /** @param {KeyboardEvent} event */
  #pressed(event) {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (document.querySelector("dialog[open]") || event.target instanceof HTMLSelectElement) return;
    if (event.target === this.search) {
      if (event.key === "Escape") this.update({ search: "" });
      if (event.key === "Escape" || event.key === "Enter") byId("flame-canvas").focus();
      return;
    }
    const click = (/** @type {string} */ id) => () => byId(id).click();
    /** @type {Record<string, () => void>} */
    const keys = {
      "/": () => (this.search.focus(), this.search.select()),
      g: () => byId("flame-canvas").focus(),
      t: () => byId("lanes-canvas").focus(),
      m: () => /** @type {HTMLElement | null} */ (document.querySelector("#method-rows [tabindex='0']"))?.focus(),
      Escape: () => this.update({ zoom: [] }, { remember: true }),
      n: () => {
        const metrics = buttonsIn("#metrics");
        metrics[(metrics.findIndex(({ value }) => value === this.view().metric) + 1) % metrics.length].click();
      },
      i: click("invert"),
      f: click("fold"),
      w: click("idle"),
      d: click("theme"),
      0: click("reset"),
      "?": click("show-help"),
      ...Object.fromEntries(buttonsIn("#frames").map((button, i) => [i + 1, () => button.click()])),
    };
    if (!Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    keys[event.key]();
  }

  /**
   * @param {Slice} slice
   * @param {number | null} matchedTime
   * @param {boolean} hasNative
   */
  show(slice, matchedTime, hasNative) {
    const { metric, frames, invert, fold, idle, search, where, sort, table } = this.view();
    const press = (/** @type {HTMLElement} */ button, /** @type {boolean} */ on) =>
      button.setAttribute("aria-pressed", String(on));
    press(byId("invert"), invert);
    press(byId("fold"), fold);
    press(byId("idle"), idle);
    for (const button of buttonsIn("#metrics")) press(button, button.value === metric);
    for (const button of buttonsIn("#frames")) press(button, button.value === frames);
    for (const button of buttonsIn("#table-kind")) press(button, button.value === table);
    byId("table-kind").hidden = !hasNative;
    for (const { value, parentElement } of buttonsIn("th")) {
      const order = (sort === value) === (value === "name") ? "ascending" : "descending";
      parentElement?.setAttribute("aria-sort", sort.endsWith(value) ? order : "none");
    }
    for (const menu of this.filters) {
      menu.value = where[menu.name] ?? "*";
      menu.classList.toggle("active", menu.name in where);
    }
    if (this.search.value !== search) this.search.value = search;
    byId("matched").textContent = matchedTime === null ? "" : `${formatPercent(matchedTime, slice.total)} matched`;
  }

  /**
   * @param {Slice} slice
   * @param {number} whole the total with no filter
   * @param {number} idleTime that passes the filters, shown or not
   */
  showTotal(slice, whole, idleTime) {
    const { metric, difference } = slice.profile;
    const samples = metric.words === null ? "counts" : `${metric.words} in ${formatCount(slice.samples)} samples`;
    const amount = `${formatValue(slice, slice.total)} ${samples.trimStart()}`;
    const part = slice.total < whole ? `, ${formatPercent(slice.total, whole)} of the profile` : "";
    const idle = formatValue(slice, idleTime);
    let total = amount + part;
    if (idleTime && this.view().idle) total += `; ${idle} of it idle`;
    else if (idleTime && slice.total) total += `; ${idle} idle not shown`;
    else if (idleTime) total = `All ${idle} were idle: the threads only waited for work. The Idle button shows them`;
    byId("total").textContent = difference ?? total;
  }
}
