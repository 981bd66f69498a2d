// The view, which lives in the address so that it can be reloaded, shared and stepped back from.

/**
 * @typedef {object} View
 * @property {string} metric its name
 * @property {string} frames
 * @property {boolean} invert
 * @property {boolean} fold
 * @property {boolean} idle
 * @property {string} search
 * @property {number[]} zoom the methods from the root to the frame that fills the graph
 * @property {number} method the selected one, or 0
 * @property {number[]} span from and to in nanoseconds, or empty
 * @property {Record<string, string>} where
 * @property {string} sort self, total or name; reversed after a minus
 * @property {string} table ruby or native
 * @property {string} theme light, dark, or empty for the system's
 *
 * @typedef {(changes: Partial<View>, options?: {remember: boolean}) => void} Update
 */

/**
 * @param {import("./data.js").Profile} profile
 * @returns {View}
 */
export function defaultView({ metric, frames, fold, idle }) {
  return {
    metric: metric.name,
    frames,
    fold,
    idle,
    invert: false,
    search: "",
    zoom: [],
    method: 0,
    span: [],
    where: {},
    sort: "self",
    table: "ruby",
    theme: "",
  };
}

/**
 * Whatever makes no sense in the address gets its default.
 * @param {import("./data.js").Profile} profile
 * @returns {View}
 */
export function viewFromAddress(profile) {
  const given = new URLSearchParams(location.hash.slice(1));
  const plain = defaultView(profile);
  const choice = (/** @type {string} */ key, /** @type {RegExp} */ allowed) => given.get(key)?.match(allowed)?.[0];
  const numbers = (/** @type {string} */ key) =>
    choice(key, /^\d+(-\d+)*$/)
      ?.split("-")
      .map(Number) ?? [];
  const [method = 0] = numbers("method");
  const span = numbers("span");
  const metric = profile.metrics.find(({ name }) => name === given.get("metric")) ?? profile.metric;
  return {
    metric: metric.name,
    frames: choice("frames", /^(ruby|mixed|all)$/) ?? plain.frames,
    invert: given.get("invert") === "true",
    fold: given.has("fold") ? given.get("fold") === "true" : plain.fold,
    idle: given.has("idle") ? given.get("idle") === "true" : plain.idle,
    search: given.get("search") ?? "",
    zoom: numbers("zoom"),
    method: method < profile.methods.length ? method : 0,
    span: profile.timed && metric.hasEvents && span.length === 2 && span[0] < span[1] ? span : [],
    where: Object.fromEntries(
      [...given].filter(([key]) => /^(process$|thread$|state$|label\.)/.test(key) || profile.workKeys.includes(key)),
    ),
    sort: choice("sort", /^-?(self|total|name)$/) ?? plain.sort,
    table: choice("table", /^native$/) ?? plain.table,
    theme: choice("theme", /^(light|dark)$/) ?? plain.theme,
  };
}

/**
 * @param {import("./data.js").Profile} profile
 * @param {View} view
 */
export function addressOf(profile, { where, ...view }) {
  const spell = (/** @type {unknown} */ value) => (Array.isArray(value) ? value.join("-") : String(value));
  const plain = new Map(Object.entries(defaultView(profile)));
  const changed = Object.entries(view).filter(([key, value]) => spell(value) !== spell(plain.get(key)));
  return `#${new URLSearchParams([...Object.entries(where), ...changed.map(([key, value]) => [key, spell(value)])])}`;
}
