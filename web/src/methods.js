// The table of methods, and the lines, callers and callees of the selected one.
import { byId, element, faint, swatch } from "./dom.js";
import { formatColour, formatCount, formatPercent } from "./format.js";
import { formatValue, inspectMethod } from "./model.js";

/**
 * @typedef {import("./model.js").Slice} Slice
 * @typedef {ReturnType<typeof import("./model.js").timeMethods>} MethodTimes
 */

const ROWS_AT_A_TIME = 100;
const DETAIL_ROWS = 12;

/**
 * @param {Slice} slice
 * @param {number} value
 * @param {number} whole
 */
function shareCell(slice, value, whole) {
  const cell = element(
    "td",
    { className: "share", title: formatValue(slice, value) },
    value ? formatPercent(value, whole) : "",
  );
  cell.style.setProperty("--share", `${(100 * value) / whole}%`);
  return cell;
}

/**
 * @param {Slice} slice
 * @param {number} method
 * @param {HTMLElement[]} shares
 */
function methodRow(slice, method, shares) {
  const { name, place: file, line, goesByLine, colour } = slice.profile.methods[method];
  const place = file && line && goesByLine ? `${file}:${line}` : file;
  const title = place ? `${name}\n${place}` : name;
  const cell = element(
    "td",
    { title },
    swatch(formatColour(colour)),
    element("span", { className: "name" }, name),
    " ",
    faint(place ?? ""),
  );
  const row = element("tr", { tabIndex: -1 }, ...shares, cell);
  row.dataset.method = String(method);
  return row;
}

/**
 * Lets the rows of methods in a container be chosen by mouse and by keyboard.
 * @param {HTMLElement} container
 * @param {(method: number) => void} choose
 * @param {boolean} followsFocus
 */
function listen(container, choose, followsFocus) {
  const rowOf = (/** @type {Event} */ event) => /** @type {HTMLElement} */ (event.target).closest("tr");
  container.addEventListener("click", (event) => {
    const method = rowOf(event)?.dataset.method;
    if (method) choose(Number(method));
  });
  container.addEventListener("keydown", (event) => {
    const row = rowOf(event);
    if (event.key === "Enter") row?.click();
    if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
    event.preventDefault();
    const next = event.key === "ArrowDown" ? row?.nextElementSibling : row?.previousElementSibling;
    if (!(next instanceof HTMLElement)) return;
    next.focus();
    if (followsFocus) next.click();
  });
}

export class MethodTable {
  length = ROWS_AT_A_TIME;
  method = 0;
  redraw = () => {};

  /** @param {import("./state.js").Update} update */
  constructor(update) {
    this.body = byId("method-rows");
    listen(this.body, (method) => update({ method }), true);
    byId("more").addEventListener("click", () => {
      this.length *= 4;
      this.redraw();
    });
  }

  /**
   * @param {Slice} slice
   * @param {MethodTimes} times
   * @param {Uint8Array | null} matched
   * @param {string} sort
   * @param {boolean} native
   */
  show(slice, { self, total }, matched, sort, native) {
    const { methods } = slice.profile;
    /** @type {Record<string, (a: number, b: number) => number>} */
    const orders = {
      self: (a, b) => self[b] - self[a] || total[b] - total[a],
      total: (a, b) => total[b] - total[a] || self[b] - self[a],
      name: (a, b) => (methods[a].name < methods[b].name ? -1 : 1),
    };
    const listed = [...methods.keys()]
      .filter((id) => total[id] && methods[id].native === native && (self[id] || methods[id].kind !== "added"))
      .filter((id) => !matched || matched[id])
      .sort(orders[sort.replace("-", "")]);
    if (sort.startsWith("-")) listed.reverse();
    this.redraw = () => {
      this.body.replaceChildren(
        ...listed.slice(0, this.length).map((id) =>
          methodRow(
            slice,
            id,
            [self[id], total[id]].map((value) => shareCell(slice, value, slice.total)),
          ),
        ),
      );
      byId("more").hidden = listed.length <= this.length;
      byId("more").textContent = `Show more of the ${formatCount(listed.length)}`;
      this.select(this.method);
    };
    this.redraw();
  }

  /**
   * The selected row, or else the first, is the table's one stop for the Tab key.
   * @param {number} method
   */
  select(method) {
    this.method = method;
    const rows = [...this.body.querySelectorAll("tr")];
    const current = rows.find((row) => row.dataset.method === String(method));
    for (const row of rows) {
      row.setAttribute("aria-current", String(row === current));
      row.tabIndex = row === (current ?? rows[0]) ? 0 : -1;
    }
  }
}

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
 * @param {Map<number, import("./model.js").LineTime>} lines
 * @param {string} place
 * @param {number} whole
 */
function lineRows(slice, lines, place, whole) {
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

export class MethodDetail {
  /** @param {import("./state.js").Update} update */
  constructor(update) {
    this.update = update;
    this.panel = byId("detail");
    listen(this.panel, (method) => update({ method }, { remember: true }), false);
  }

  /**
   * @param {Slice} slice
   * @param {MethodTimes} times
   * @param {number} method
   */
  show(slice, times, method) {
    this.panel.hidden = !method;
    if (!method) return;
    const hadFocus = this.panel.contains(document.activeElement);
    const { name, place, line, kind } = slice.profile.methods[method];
    const { callers, callees, lines } = inspectMethod(slice, method);
    const total = times.total[method];
    const spell = (/** @type {number} */ value) =>
      `${formatValue(slice, value)} (${formatPercent(value, slice.total)})`;
    this.panel.replaceChildren(
      element(
        "h2",
        {},
        element("button", { onclick: () => this.update({ method: 0 }) }, "Close"),
        element("span", {}, name),
      ),
      element("p", {}, faint(place && line ? `${place}:${line}` : (place ?? ""))),
      element(
        "p",
        {},
        `Self ${spell(times.self[method])}, total ${spell(total)}. `,
        faint("Shares below are of its total."),
      ),
      ...detailSection(
        "lines",
        "Hot lines: self, total",
        kind === "ruby" ? lineRows(slice, lines, place ?? "", total) : [],
      ),
      ...detailSection("callers", "Callers", neighbourRows(slice, callers, total)),
      ...detailSection("callees", "Callees", neighbourRows(slice, callees, total)),
    );
    if (hadFocus) /** @type {HTMLElement | null} */ (this.panel.querySelector("tr[tabindex='0']"))?.focus();
  }
}
