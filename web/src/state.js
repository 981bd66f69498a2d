// The view, which lives in the address so that it can be reloaded, shared and stepped back from.
import { isFilterKey } from "./filters.js";

/**
 * @typedef {object} View
 * @property {string} tab overview or graph
 * @property {string} metric its name
 * @property {string} frames
 * @property {boolean} invert
 * @property {boolean} fold runs of library frames
 * @property {boolean} recursion is folded
 * @property {boolean} idle
 * @property {string} search
 * @property {number[]} zoom the methods from the root to the frame that fills the graph
 * @property {number[]} frame the same for the cursor; empty if that is on the zoomed frame
 * @property {number[]} open the keys of the runs of library frames that have been unfolded
 * @property {number} method the selected one, or 0
 * @property {number[]} span from and to in nanoseconds, or empty
 * @property {number[]} range the same for the part of the recording that the timeline shows
 * @property {boolean} lanes every thread has its own
 * @property {Record<string, string>} where
 * @property {string} sort self, total or name; reversed after a minus
 * @property {string} table ruby, native or changes
 * @property {string} theme light, dark, or empty for the system's
 *
 * @typedef {(changes: Partial<View>, gesture?: string) => void} Update
 *   Each is one step for Back, but those that follow one another with the same `gesture` are one together.
 */

/** What Reset drops. */
export const WHOLE_PROFILE = { zoom: [], frame: [], open: [], search: "", method: 0, span: [], range: [], where: {} };

/**
 * @param {import("./data.js").Profile} profile
 * @returns {View}
 */
export function defaultView({ metric, frames, fold, idle, opensOnOverview, difference }) {
  return {
    tab: opensOnOverview ? "overview" : "graph",
    metric: metric.name,
    frames,
    fold,
    recursion: fold,
    idle,
    invert: false,
    ...WHOLE_PROFILE,
    lanes: false,
    sort: "self",
    table: difference ? "changes" : "ruby",
    theme: "",
  };
}

/**
 * Whatever makes no sense in the address gets its default.
 * @param {import("./data.js").Profile} profile
 * @returns {View}
 */
function viewFromAddress(profile) {
  const given = new URLSearchParams(location.hash.slice(1));
  const plain = defaultView(profile);
  const choice = (/** @type {string} */ key, /** @type {RegExp} */ allowed) => given.get(key)?.match(allowed)?.[0];
  const numbers = (/** @type {string} */ key) =>
    choice(key, /^\d{1,18}(-\d{1,18})*$/)
      ?.split("-")
      .map(Number) ?? [];
  const truth = (/** @type {"invert" | "fold" | "recursion" | "idle" | "lanes"} */ key) =>
    given.has(key) ? given.get(key) === "true" : plain[key];
  const metric = profile.metrics.find(({ name }) => name === given.get("metric")) ?? profile.metric;
  const period = (/** @type {string} */ key) => {
    const ends = numbers(key);
    return profile.timed && metric.hasEvents && ends.length === 2 && ends[0] < ends[1] ? ends : [];
  };
  const [method = 0] = numbers("method");
  const hasOverview = profile.difference || profile.overview?.length;
  return {
    tab: (hasOverview && choice("tab", /^(overview|graph)$/)) || plain.tab,
    metric: metric.name,
    frames: choice("frames", /^(ruby|mixed|all)$/) ?? plain.frames,
    invert: truth("invert"),
    fold: truth("fold"),
    recursion: truth("recursion"),
    idle: truth("idle"),
    search: given.get("search") ?? "",
    zoom: numbers("zoom"),
    frame: numbers("frame"),
    open: numbers("open"),
    method: method < profile.methods.length ? method : 0,
    span: period("span"),
    range: period("range"),
    lanes: truth("lanes"),
    where: Object.fromEntries([...given].filter(([key]) => isFilterKey(profile, key))),
    sort: choice("sort", /^-?(self|total|name)$/) ?? plain.sort,
    table: choice("table", /^(ruby|native)$/) ?? plain.table,
    theme: choice("theme", /^(light|dark)$/) ?? plain.theme,
  };
}

/**
 * @param {import("./data.js").Profile} profile
 * @param {View} view
 */
function addressOf(profile, { where, ...view }) {
  const spell = (/** @type {unknown} */ value) => (Array.isArray(value) ? value.join("-") : String(value));
  const plain = new Map(Object.entries(defaultView(profile)));
  const changed = Object.entries(view).filter(([key, value]) => spell(value) !== spell(plain.get(key)));
  return `#${new URLSearchParams([...Object.entries(where), ...changed.map(([key, value]) => [key, spell(value)])])}`;
}

export class ViewState {
  #gesture = "";

  /**
   * @param {import("./data.js").Profile} profile
   * @param {() => void} render
   */
  constructor(profile, render) {
    this.profile = profile;
    this.render = render;
    this.view = viewFromAddress(profile);
    addEventListener("popstate", () => {
      this.endGesture();
      this.view = viewFromAddress(profile);
      render();
    });
  }

  /** @type {Update} */
  update = (changes, gesture = "") => {
    const before = addressOf(this.profile, this.view);
    this.view = { ...this.view, ...changes };
    const address = addressOf(this.profile, this.view);
    // First, since a browser throws once a held key has changed the address too often.
    this.render();
    if (address === before) return;
    history[gesture && gesture === this.#gesture ? "replaceState" : "pushState"](null, "", address);
    this.#gesture = gesture;
  };

  endGesture() {
    this.#gesture = "";
  }
}
