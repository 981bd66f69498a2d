// Shows what user/export/sheet.c wrote. Its figures are worded there, as those of the text reports are.
import { actionButton, barCell, element, listenToRows } from "./dom.js";
import { formatCount } from "./format.js";

/**
 * @typedef {{cells: string[], link: Record<string, string>, isPart: boolean}} SheetRow
 * @typedef {{columns: string, headings: string[], rows: SheetRow[]}} SheetTable `columns` are as in sheet.h
 * @typedef {{heading: string} | {text: string} | {strong: string} | SheetTable
 *   | {chart: import("./memory.js").Course[]}} Block
 */

const LONG_TEXT = 240; // such as a query, of which only the first lines are shown

/**
 * Two blanks part a line from what it called or waited for.
 * @param {string} text
 */
function quotedCell(text) {
  const [, line, rest] = text.match(/^(\S+:-?\d+|\(no application code\))(?: {2}(.*))?$/) ?? [];
  const parts = line ? [element("span", { className: "line" }, line), " ", rest ?? ""] : [text];
  return element(
    "td",
    { className: "q", title: text },
    element("div", { className: text.length > LONG_TEXT ? "long" : "" }, ...parts),
  );
}

/**
 * @param {SheetTable} table
 * @param {string[]} cells
 */
function plainCells({ columns, headings }, cells) {
  return cells.map((text, column) => {
    if (columns[column] === "q") return quotedCell(text);
    if (columns[column] !== "p") return element("td", { className: columns[column] }, text);
    const cell = barCell(text, parseFloat(text));
    cell.dataset.share = headings[column];
    return cell;
  });
}

/**
 * Parts that have only an amount lead with it, as in the text, and so leave a query the whole width.
 * @param {SheetTable} table
 * @param {string[]} cells
 */
function partCells(table, cells) {
  if (table.rows.some((row) => row.isPart && row.cells.slice(2).some(Boolean))) return plainCells(table, cells);
  const cell = Object.assign(quotedCell(cells[0]), { colSpan: cells.length });
  cell.firstElementChild?.prepend(element("span", { className: "amount" }, cells[1]), " ");
  return [cell];
}

/**
 * @param {SheetTable} table
 * @param {SheetRow} row
 */
function sheetRow(table, { cells, link, isPart }) {
  const made = (isPart ? partCells : plainCells)(table, cells);
  const row = element("tr", { className: isPart ? "part" : "" }, ...made);
  if (Object.keys(link).length) Object.assign(row, { tabIndex: -1 }).dataset.link = JSON.stringify(link);
  return row;
}

/**
 * @param {SheetTable} table
 * @param {number} atFirst how many rows are shown at first, each with its parts
 */
function sheetTable(table, atFirst) {
  const { columns, headings, rows } = table;
  const wholes = [...rows.keys()].filter((index) => !rows[index].isPart);
  const cut = wholes.length > atFirst + 2 ? wholes[atFirst] : rows.length;
  const body = element("tbody", {}, ...rows.slice(0, cut).map((row) => sheetRow(table, row)));
  const heads = headings.map((text, column) => element("th", { className: columns[column] }, text));
  const first = /** @type {HTMLElement | null} */ (body.querySelector("tr[tabindex]"));
  if (first) first.tabIndex = 0;
  const more = actionButton(`Show ${formatCount(wholes.length - atFirst)} more`, () => {
    body.append(...rows.slice(cut).map((row) => sheetRow(table, row)));
    body.rows[cut].focus({ preventScroll: true });
    more.remove();
  });
  const made = element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body);
  return cut < rows.length ? [made, more] : [made];
}

/**
 * One section for each heading, and one for what comes before the first.
 * @param {Block[]} blocks
 * @param {number} atFirst rows of a table
 * @param {(courses: import("./memory.js").Course[]) => HTMLElement} [drawChart]
 */
export function sheetSections(blocks, atFirst, drawChart) {
  /** @type {HTMLElement[]} */
  const sections = [];
  for (const block of blocks) {
    if ("heading" in block || !sections.length) sections.push(element("section", {}));
    const section = sections[sections.length - 1];
    if ("heading" in block) section.append(element("h2", {}, block.heading));
    else if ("text" in block) section.append(element("p", {}, block.text));
    else if ("strong" in block) section.append(element("h3", {}, block.strong));
    else if ("chart" in block) section.append(drawChart?.(block.chart) ?? "");
    else section.append(...sheetTable(block, atFirst));
  }
  return sections;
}

/**
 * @param {HTMLElement} container of such sections
 * @param {(link: Record<string, string>) => void} follow
 */
export function listenToLinks(container, follow) {
  listenToRows(container, (row) => follow(JSON.parse(row.dataset.link ?? "{}")), false);
}
