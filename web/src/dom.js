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

/** @param {string} name of a variable in page.css */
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
 * Shortens text to a width. A Ruby name loses its modules first, since its end says the most.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} width
 */
export function fitText(context, text, width) {
  let needed = context.measureText(text).width;
  if (needed <= width) return text;
  const bare = text
    .slice(0, 500)
    .replace(/^\[[\w.]+=(.*)\]$/, "$1") // a group's key is the same in all
    .replace(/^block (\(\d+ levels\) )?in /, "{} ")
    .replace(/\b([A-Z]\w*::)+/g, "");
  const characters = [...bare];
  needed = context.measureText(bare).width;
  if (needed <= width) return bare;
  const kept = Math.floor((characters.length * width) / needed) - 2;
  return kept > 0 ? `${characters.slice(0, kept).join("")}…` : "";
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
