// The table of methods; and for a difference, that of the methods that changed.
import { markScaled } from "./change.js";
import { showChoice } from "./controls.js";
import { SITE_DISPATCH } from "./data.js";
import { cached } from "./derived.js";
import { actionButton, buttonsIn, byId, element, listenToRows } from "./dom.js";
import { formatCount, formatNoun } from "./format.js";
import { methodRow, shareCell } from "./method_rows.js";
import { listenToLinks, sheetSections } from "./sheet.js";

/**
 * @typedef {import("./state.js").View} View
 * @typedef {import("./change.js").Changes} Changes
 * @typedef {ReturnType<typeof import("./model.js").timeMethods>} MethodTimes
 */

const ROWS_AT_A_TIME = 100;

/**
 * What the table is sorted by: times, or in a difference how much they grew.
 * @param {MethodTimes} times
 * @param {Changes | null} changes
 * @returns {MethodTimes}
 */
function rankingOf(times, changes) {
  if (!changes) return times;
  const growth = (/** @type {"self" | "total"} */ kind) =>
    times[kind].map((drawn, method) => {
      const [base, head] = changes.sides(drawn, changes.otherTimes[kind][method]);
      return head - base;
    });
  return { self: growth("self"), total: growth("total") };
}

export class MethodTable {
  #length = ROWS_AT_A_TIME;

  /** @param {import("./navigation.js").Navigation} navigation */
  constructor(navigation) {
    const { state, profile } = navigation;
    this.navigation = navigation;
    this.hasNative = profile.methods.some(({ native }) => native);
    this.body = byId("method-rows");
    listenToRows(
      this.body,
      (row, isHeld) => navigation.showMethod(Number(row.dataset.method), { gesture: isHeld ? "rows" : "" }),
      true,
    );
    byId("more").onclick = () => {
      this.#length *= 4;
      this.show();
    };
    for (const button of buttonsIn("#table-kind")) button.onclick = () => state.update({ table: button.value });
    for (const button of buttonsIn("#method-table th")) {
      const { value } = button;
      button.onclick = () => state.update({ sort: state.view.sort === value ? `-${value}` : value });
      if (profile.difference && value !== "name") button.prepend("Δ ");
    }
    if (!profile.difference) return;
    byId("methods").classList.add("difference");
    byId("changes").prepend(...sheetSections(markScaled(profile.difference, "changes"), Infinity));
    listenToLinks(byId("changes"), (link) => navigation.follow(link));
  }

  /**
   * The methods of one kind that the view has and the search finds.
   * @param {View} view
   * @param {boolean} native
   */
  #listed(view, native) {
    const { derived, profile } = this.navigation;
    const matched = derived.matched(view);
    const sides = [derived.times(view), derived.changes(view)?.otherTimes];
    return [...profile.methods.keys()].filter((id) => {
      const { native: isNative, kind } = profile.methods[id];
      const time = kind === "added" ? "self" : "total";
      return isNative === native && (!matched || matched[id]) && sides.some((times) => times?.[time][id]);
    });
  }

  /**
   * Why a search leaves the table empty, and the way to what it found.
   * @param {View} view
   * @param {boolean} native
   */
  #hint(view, native) {
    const { derived, profile } = this.navigation;
    const matched = derived.matched(view);
    const offer = (/** @type {string} */ text, /** @type {Partial<View>} */ changes) => [
      `${text} `,
      actionButton("Show", () => this.navigation.reshape(changes)),
    ];
    if (!matched) return ["No methods have samples in this view."];
    const others = this.#listed(view, !native).length;
    if (others && native) return offer(`It matches ${formatNoun(others, "Ruby method")}.`, { table: "ruby" });
    if (others) return offer(`It matches ${formatNoun(others, "native function")}.`, { table: "native" });
    const { method, flags } = profile.sites;
    const sites = [...method.keys()].filter((site) => matched[method[site]] && profile.methods[method[site]].native);
    const frames = sites.some((site) => !(flags[site] & SITE_DISPATCH)) ? "mixed" : "all";
    if (sites.length && view.frames !== frames && view.frames !== "all") {
      return offer("It matches native frames, which are hidden.", { frames, table: "native" });
    }
    if (derived.matchedTime(view)) return ["It matches only markers, which the graph shows."];
    return [matched.includes(1) ? "What it matches has no samples in this view." : "No name or path matches."];
  }

  /** @param {boolean} native */
  #fill(native) {
    const { state, derived } = this.navigation;
    const { view } = state;
    const [slice, times, changes] = [derived.slice(view), derived.times(view), derived.changes(view)];
    const { methods } = slice.profile;
    const { self, total } = rankingOf(times, changes);
    /** @type {Record<string, (a: number, b: number) => number>} */
    const orders = {
      self: (a, b) => self[b] - self[a] || total[b] - total[a],
      total: (a, b) => total[b] - total[a] || self[b] - self[a],
      name: (a, b) => (methods[a].name < methods[b].name ? -1 : 1),
    };
    const listed = this.#listed(view, native).sort(orders[view.sort.replace("-", "")]);
    if (view.sort.startsWith("-")) listed.reverse();
    const cell = (/** @type {number} */ id, /** @type {"self" | "total"} */ kind) => {
      if (!changes) return shareCell(slice, times[kind][id], slice.total);
      const [base, head] = changes.sides(times[kind][id], changes.otherTimes[kind][id]);
      return element("td", { className: "r", title: changes.spell([base, head]) }, changes.spellChange(head - base));
    };
    const rows = listed.slice(0, this.#length).map((id) => methodRow(slice, id, [cell(id, "self"), cell(id, "total")]));
    this.body.replaceChildren(...rows);
    byId("table-hint").replaceChildren(...(listed.length ? [] : this.#hint(view, native)));
    byId("more").hidden = listed.length <= this.#length;
    byId("more").textContent = `Show more of the ${formatCount(listed.length)}`;
    return rows;
  }

  #rows = cached((/** @type {boolean} */ native, /** @type {unknown[]} */ ...causes) => causes && this.#fill(native));

  /** The selected row, or else the first, is the table's one stop for the Tab key. */
  #select = cached((/** @type {HTMLElement[]} */ rows, /** @type {number} */ method) => {
    const current = rows.find((row) => row.dataset.method === String(method));
    for (const row of rows) {
      row.setAttribute("aria-current", String(row === current));
      row.tabIndex = row === (current ?? rows[0]) ? 0 : -1;
    }
    if (current === document.activeElement) current?.scrollIntoView({ block: "nearest" });
  });

  show() {
    const { state, derived, profile } = this.navigation;
    const { view } = state;
    const hasNative = this.hasNative && view.frames !== "ruby";
    const isOffered = { ruby: true, native: hasNative, changes: Boolean(profile.difference) && !view.search };
    const offered = Object.entries(isOffered).flatMap(([kind, is]) => (is ? [kind] : []));
    const kind = offered.includes(view.table) ? view.table : "ruby";
    for (const button of buttonsIn("#table-kind")) button.hidden = !offered.includes(button.value);
    showChoice("#table-kind", kind);
    byId("table-kind").hidden = offered.length < 2;
    byId("changes").hidden = kind !== "changes";
    byId("method-table").hidden = kind === "changes";
    if (kind === "changes") return;
    for (const { value, parentElement } of buttonsIn("#method-table th")) {
      const order = (view.sort === value) === (value === "name") ? "ascending" : "descending";
      parentElement?.setAttribute("aria-sort", view.sort.endsWith(value) ? order : "none");
    }
    const rows = this.#rows(kind === "native", derived.slice(view), view.search, view.sort, this.#length);
    this.#select(rows, view.method);
  }
}
