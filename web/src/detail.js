// The selected method: its source or its hot lines, its callers and its callees.
import { showHits } from "./controls.js";
import { cached } from "./derived.js";
import { barCell, byId, element, faint, listenToRows } from "./dom.js";
import { formatPercent } from "./format.js";
import { methodRow, nameSpan, shareCell } from "./method_rows.js";
import { formatValue } from "./model.js";

/**
 * @typedef {import("./model.js").Slice} Slice
 * @typedef {Map<number, import("./model.js").LineTime>} LineTimes
 */

const DETAIL_ROWS = 12;

/**
 * @param {string} id
 * @param {string} title
 * @param {HTMLElement[]} rows
 */
function detailSection(id, title, rows) {
  if (!rows.length) return [];
  if (rows[0].dataset.method) rows[0].tabIndex = 0;
  return [element("h3", {}, title), element("table", { id }, element("tbody", {}, ...rows))];
}

/**
 * @param {Slice} slice
 * @param {Map<number, number>} neighbours
 * @param {number} whole
 */
function neighbourRows(slice, neighbours, whole) {
  const sorted = [...neighbours].sort((a, b) => b[1] - a[1]);
  const rows = sorted
    .slice(0, DETAIL_ROWS)
    .map(([id, value]) => methodRow(slice, id, [shareCell(slice, value, whole)]));
  const rest = sorted.slice(DETAIL_ROWS);
  if (rest.length) {
    const sum = rest.reduce((sofar, [, value]) => sofar + value, 0);
    rows.push(element("tr", {}, shareCell(slice, sum, whole), element("td", {}, faint(`${rest.length} more`))));
  }
  return rows;
}

/**
 * @param {Slice} slice
 * @param {LineTimes} lines
 * @param {string} place
 * @param {number} whole
 */
function hotLineRows(slice, lines, place, whole) {
  const file = place.slice(place.lastIndexOf("/") + 1);
  return [...lines]
    .filter(([line]) => line)
    .sort((a, b) => b[1].total - a[1].total)
    .slice(0, DETAIL_ROWS)
    .map(([line, { self, total, jit }]) =>
      element(
        "tr",
        {},
        shareCell(slice, self, whole),
        shareCell(slice, total, whole),
        element("td", {}, `${file}:${line} `, faint(jit ? "in JIT code: approximate" : "")),
      ),
    );
}

/**
 * The lines that `rbpf annotate` shows, with the times that the filters leave.
 * @param {Slice} slice
 * @param {LineTimes} times
 * @param {import("./data.js").Listing} listing
 */
function sourceRows(slice, times, { lines }) {
  const indents = lines.map(([, , text]) => text?.search(/\S/) ?? -1).filter((indent) => indent >= 0);
  const margin = indents.reduce((least, indent) => Math.min(least, indent), Infinity);
  const most = [...times.values()].reduce((sofar, { total }) => Math.max(sofar, total), 0);
  const cell = (/** @type {number} */ value) => barCell(value ? formatValue(slice, value) : "", (100 * value) / most);
  return lines.map(([recorded, number, text], index) => {
    const { self = 0, total = 0, jit = false } = times.get(recorded) ?? {};
    const title = jit ? "Sampled in JIT code, where lines are approximate" : "";
    return element(
      "tr",
      { className: index && recorded > lines[index - 1][0] + 1 ? "after-gap" : "" },
      cell(self),
      cell(total),
      element("td", { className: "number", title }, `${number}${jit ? "~" : ""}`),
      element("td", { className: "code" }, text?.slice(margin) ?? ""),
    );
  });
}

/**
 * @param {Slice} slice
 * @param {import("./data.js").Method} method
 * @param {LineTimes} lines
 * @param {number} whole
 * @param {boolean} isOfBase the source is the head's, in which the base's lines would be others
 */
function lineSections(slice, { kind, place, listing }, lines, whole, isOfBase) {
  const { listings, difference } = slice.profile;
  const command = difference ? "rbpf diff" : "rbpf report";
  const source = isOfBase || listing === undefined ? undefined : listings?.[listing];
  const remark = (/** @type {string} */ text) => element("p", { className: "remark" }, text);
  if (kind !== "ruby") return [];
  const remarks = (source?.remarks ?? []).map((text) => remark(`${text[0].toUpperCase()}${text.slice(1)}.`));
  if (source?.lines.some(([, , text]) => text !== null)) {
    return [
      ...detailSection("source", "Source, with its blocks: self, total", sourceRows(slice, lines, source)),
      ...remarks,
    ];
  }
  const hot = detailSection("lines", "Hot lines: self, total", hotLineRows(slice, lines, place ?? "", whole));
  if (hot.length && !listings)
    remarks.push(remark(`This page holds no source. To see it here, make it with ${command} --source.`));
  if (hot.length && listings && isOfBase) remarks.push(remark("The source is shown with the head's widths."));
  return [...hot, ...remarks];
}

export class MethodDetail {
  /** @param {import("./navigation.js").Navigation} navigation */
  constructor(navigation) {
    this.navigation = navigation;
    this.body = byId("detail-body");
    listenToRows(this.body, (row) => navigation.showMethod(Number(row.dataset.method)), false);
    byId("close-detail").onclick = () => navigation.state.update({ method: 0, frame: [] });
  }

  /** @param {number} method */
  #describeTimes(method) {
    const { derived, state } = this.navigation;
    const [slice, times, changes] = [derived.slice(state.view), derived.times(state.view), derived.changes(state.view)];
    const spell = (/** @type {"self" | "total"} */ kind) =>
      changes?.spell(changes.sides(times[kind][method], changes.otherTimes[kind][method])) ??
      `${formatValue(slice, times[kind][method])} (${formatPercent(times[kind][method], slice.total)})`;
    if (!changes) return [`Self ${spell("self")}, total ${spell("total")}. `, faint("Shares below are of its total.")];
    const isScaled = !changes.drawsBase && slice.profile.difference?.headScale !== 1;
    const side = faint(`Below is the ${changes.drawsBase ? "base" : "head"} alone${isScaled ? ", scaled" : ""}.`);
    return [element("div", {}, `Self ${spell("self")}`), element("div", {}, `Total ${spell("total")}`), side];
  }

  #fill = cached((/** @type {Slice} */ slice, /** @type {number} */ id) => {
    const { derived, state } = this.navigation;
    const hadFocus = this.body.contains(document.activeElement);
    const method = slice.profile.methods[id];
    const { name, place, line } = method;
    const { callers, callees, lines } = derived.inspection(state.view);
    const total = derived.times(state.view).total[id];
    byId("detail-name").replaceChildren(nameSpan(name));
    this.body.replaceChildren(
      element("p", {}, faint(place && line ? `${place}:${line}` : (place ?? ""))),
      element("div", { className: "times" }, ...this.#describeTimes(id)),
      ...lineSections(slice, method, lines, total, derived.changes(state.view)?.drawsBase ?? false),
      ...detailSection("callers", "Callers", neighbourRows(slice, callers, total)),
      ...detailSection("callees", "Callees", neighbourRows(slice, callees, total)),
    );
    if (hadFocus) /** @type {HTMLElement | null} */ (this.body.querySelector("tr[tabindex='0']"))?.focus();
  });

  show() {
    const { derived, state } = this.navigation;
    const { view } = state;
    byId("detail").hidden = !view.method;
    if (!view.method) return;
    this.#fill(derived.slice(view), view.method);
    showHits(this.navigation, "method");
  }
}
