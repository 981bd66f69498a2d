// Text from the profile reaches the page only as text nodes and canvas text, never as markup.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} text */
export function faint(text) {
  return element("span", { className: "faint" }, text);
}

/**
 * @param {string} text
 * @param {() => void} onclick
 */
export function actionButton(text, onclick) {
  return element("button", { onclick }, text);
}

/** @param {string} selector */
export function buttonsIn(selector) {
  return /** @type {HTMLButtonElement[]} */ ([...document.querySelectorAll(`${selector} > button`)]);
}

/**
 * A cell whose background is filled to a percentage.
 * @param {string} text
 * @param {number} percent
 */
export function barCell(text, percent) {
  const cell = element("td", { className: "share" }, text);
  cell.style.setProperty("--share", `${percent || 0}%`);
  return cell;
}

/**
 * Lets the rows in a container be chosen by a click or by Enter, and moved between by the arrow keys.
 * @param {HTMLElement} container
 * @param {(row: HTMLElement, isHeld: boolean) => void} choose `isHeld` if a key is repeating
 * @param {boolean} followsFocus
 */
export function listenToRows(container, choose, followsFocus) {
  const rowOf = (/** @type {Event} */ event) =>
    /** @type {HTMLElement | null} */ (/** @type {HTMLElement} */ (event.target).closest("tr[tabindex]"));
  container.addEventListener("click", (event) => {
    const row = rowOf(event);
    const selection = getSelection();
    const isCopying = selection?.type === "Range" && row?.contains(selection.anchorNode);
    if (row && !isCopying) choose(row, false);
  });
  container.addEventListener("keydown", (event) => {
    const row = rowOf(event);
    if (row && event.key === "Enter") choose(row, false);
    if (!row || (event.key !== "ArrowDown" && event.key !== "ArrowUp")) return;
    event.preventDefault();
    const rows = /** @type {HTMLElement[]} */ ([...container.querySelectorAll("tr[tabindex]:not([hidden])")]);
    const next = rows[rows.indexOf(row) + (event.key === "ArrowDown" ? 1 : -1)];
    next?.focus();
    if (next && followsFocus) choose(next, event.repeat);
  });
}

/** @param {string} colour */
export function swatch(colour) {
  const square = element("span", { className: "swatch" });
  square.style.background = colour;
  return square;
}

/**
 * @param {string} id
 * @param {{name: string, colour: string}[]} entries
 */
export function showLegend(id, entries) {
  byId(id).replaceChildren(...entries.map(({ name, colour }) => element("span", {}, swatch(colour), name)));
}

/** @param {string} name of a variable in base.css */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Clears a canvas and gives it its height, with one pixel for each of the screen's.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
export function freshContext(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

/**
 * Shortens text to a width. A Ruby name loses its modules first and then its class, since its end says the most.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} width
 */
export function fitText(context, text, width) {
  if (context.measureText(text).width <= width) return text;
  const bare = text
    .slice(0, 500)
    .replace(/^\[[\w.]+=(.*)\]$/, "$1") // a group's key is the same in all
    .replace(/^block (\(\d+ levels\) )?in /, "{} ")
    .replace(/\b([A-Z]\w*::)+/g, "");
  if (context.measureText(bare).width <= width) return bare;
  const method = bare.replace(/^(\{\} )?[A-Z]\w*(?=[#.]\S)/, "$1");
  const characters = [...method];
  const needed = context.measureText(method).width;
  if (needed <= width) return method;
  const kept = Math.floor((characters.length * width) / needed) - 2;
  return kept > 2 ? `${characters.slice(0, kept).join("")}…` : "";
}

/**
 * @param {MouseEvent} event
 * @param {(Node | string)[]} lines none to hide it
 */
export function showTooltip(event, lines) {
  const tooltip = byId("tooltip");
  tooltip.hidden = lines.length === 0;
  tooltip.replaceChildren(...lines.map((line) => element("div", {}, line)));
  tooltip.style.left = "0";
  const below = event.clientY + 18;
  const top = below + tooltip.offsetHeight < innerHeight ? below : event.clientY - 8 - tooltip.offsetHeight;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 4))}px`;
  tooltip.style.top = `${Math.max(0, top)}px`;
}
