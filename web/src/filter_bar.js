// A menu for each key that has several values, and the list of the filters in force.
import { SIDE } from "./change.js";
import { cached } from "./derived.js";
import { actionButton, byId, element, faint } from "./dom.js";
import { describeFilter, valueOfRow } from "./filters.js";
import { formatPercent } from "./format.js";
import { addTo } from "./model.js";

/** @typedef {{menu: HTMLSelectElement, values: (string | undefined)[]}} Menu its first value is undefined, for all */

export class FilterBar {
  /** @param {import("./navigation.js").Navigation} navigation */
  constructor(navigation) {
    this.navigation = navigation;
    this.profile = navigation.profile;
  }

  /**
   * An option goes by its index, since a value can be any text.
   * @param {string} key
   * @param {string} word
   * @param {[string | undefined, string][]} choices each a value and its title
   * @returns {Menu}
   */
  #menu(key, word, choices) {
    const menu = element("select", { name: key, title: word });
    for (const [, title] of choices) menu.append(new Option(title));
    const values = choices.map(([value]) => value);
    menu.onchange = () => this.navigation.filter(key, values[menu.selectedIndex]);
    return { menu, values };
  }

  /** The weights are those of the profile with no filter. */
  #menus = cached((/** @type {{rowWeights: Float64Array, total: number}} */ { rowWeights, total }) => {
    const { profile } = this;
    const labelKeys = new Set(profile.labels.slice(1).map(({ key }) => `label.${key}`));
    const words = new Set();
    const menus = [...profile.workKeys, "process", "thread", "state", ...labelKeys].flatMap((key) => {
      if (profile.difference && key === SIDE) {
        return this.#menu(key, "side", [
          [undefined, "Head's widths"],
          ["base", "Base's widths"],
        ]);
      }
      const valueOf = valueOfRow(profile, key);
      /** @type {Map<string, number>} */
      const sums = new Map();
      rowWeights.forEach((weight, row) => addTo(sums, valueOf(row), weight));
      if (sums.size < 2) return [];
      const name = key.replace(/^label\./, "");
      const word = words.has(name) ? key : name;
      words.add(word);
      /** @type {[string, string][]} */
      const choices = [...sums]
        .sort((a, b) => b[1] - a[1])
        .map(([value, sum]) => [value, `${describeFilter(profile, key, value)} (${formatPercent(sum, total)})`]);
      return this.#menu(key, word, [[undefined, `Any ${word}`], ...choices]);
    });
    byId("filters").replaceChildren(...menus.map(({ menu }) => menu));
    return menus;
  });

  #list = cached((/** @type {string} */ where) => {
    const inForce = Object.entries(JSON.parse(where)).filter(([key]) => !(this.profile.difference && key === SIDE));
    byId("in-force").replaceChildren(
      ...inForce.map(([key, value]) => {
        const text = describeFilter(this.profile, key, value);
        const drop = actionButton("×", () => this.navigation.filter(key, undefined));
        drop.ariaLabel = drop.title = `Drop the filter on ${key}`;
        return element("li", { title: text }, faint(key), " ", element("span", { className: "value" }, text), drop);
      }),
    );
  });

  show() {
    const { state, derived } = this.navigation;
    const { where } = state.view;
    for (const { menu, values } of this.#menus(derived.whole(state.view))) {
      menu.selectedIndex = values.indexOf(where[menu.name]);
      menu.classList.toggle("active", menu.name in where);
    }
    this.#list(JSON.stringify(where));
  }
}
