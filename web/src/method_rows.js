// The rows of the tables of methods.
import { barCell, element, swatch } from "./dom.js";
import { formatColour, formatPercent } from "./format.js";
import { formatValue } from "./model.js";

/** @typedef {import("./model.js").Slice} Slice */

/**
 * @param {Slice} slice
 * @param {number} value
 * @param {number} whole
 */
export function shareCell(slice, value, whole) {
  const cell = barCell(value ? formatPercent(value, whole) : "", (100 * value) / whole);
  return Object.assign(cell, { title: formatValue(slice, value) });
}

/**
 * A name is never cut. It wraps between its modules, which are faint so that the method stands out.
 * @param {string} name
 */
export function nameSpan(name) {
  const parts = name
    .split(/(?<=::)|(?=#\w)/)
    .flatMap((part) => [
      part.endsWith("::") ? element("span", { className: "faint" }, part) : part,
      element("wbr", {}),
    ]);
  return element("span", { className: "name" }, ...parts);
}

/**
 * @param {Slice} slice
 * @param {number} method
 * @param {HTMLElement[]} figures
 */
export function methodRow(slice, method, figures) {
  const { name, place: file, line, goesByLine, colour } = slice.profile.methods[method];
  const place = file && line && goesByLine ? `${file}:${line}` : (file ?? "");
  const title = place ? `${name}\n${place}` : name;
  const parts = [swatch(formatColour(colour)), nameSpan(name), element("span", { className: "place" }, place)];
  const row = element("tr", { tabIndex: -1 }, ...figures, element("td", { title }, element("div", {}, ...parts)));
  row.dataset.method = String(method);
  return row;
}
