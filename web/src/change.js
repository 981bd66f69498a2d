// What the differential page adds: each frame's time on the other side, and a colour for it.
import { formatColour } from "./format.js";
import { formatValue } from "./model.js";

/**
 * @typedef {import("./tree.js").TreeNode} TreeNode
 * @typedef {import("./tree.js").CallTree} CallTree
 */

export const SIDE = "label.side";

// As in user/export/palette.c.
const [SLOWER, UNCHANGED, FASTER] = [0xf4574d, 0xe9e9e9, 0x4f9bea];
const FULL_CHANGE = 0.5;
const FULL_SHARE = 0.02;

/** @param {import("./data.js").Metric} metric */
export function changeLegend({ name }) {
  return [
    { name: name === "time" ? "slower" : "more", colour: SLOWER },
    { name: "unchanged", colour: UNCHANGED },
    { name: name === "time" ? "faster" : "less", colour: FASTER },
  ];
}

/** @param {HTMLSelectElement} menu the filter on SIDE, whose first choice is the default */
export function offerSides(menu) {
  menu.replaceChildren(new Option("Widths of the head", "*"), new Option("Widths of the base", "base"));
}

export class Changes {
  /** @type {WeakMap<TreeNode, TreeNode | undefined>} */
  #counterparts = new WeakMap();

  /**
   * @param {CallTree} other the tree of the side that is not drawn
   * @param {boolean} drawsBase
   */
  constructor(other, drawsBase) {
    this.other = other;
    this.drawsBase = drawsBase;
  }

  /**
   * @param {TreeNode} node
   * @returns {TreeNode | undefined}
   */
  #counterpart(node) {
    const unknown = [];
    let at = node;
    for (; at.parent && !this.#counterparts.has(at); at = at.parent) unknown.push(at);
    let found = at.parent ? this.#counterparts.get(at) : this.other.root;
    for (const step of unknown.reverse()) {
      found = found && this.other.childrenOf(found).find(({ method }) => method === step.method);
      this.#counterparts.set(step, found);
    }
    return found;
  }

  /**
   * The base's time, and the head's.
   * @param {TreeNode} node
   */
  #times(node) {
    const other = this.#counterpart(node)?.total ?? 0;
    return this.drawsBase ? [node.total, other] : [other, node.total];
  }

  /** @param {TreeNode} node */
  colour(node) {
    const [base, head] = this.#times(node);
    const size = Math.abs(head - base);
    const strength =
      Math.min(1, size / Math.max(base, head) / FULL_CHANGE) * Math.min(1, size / this.other.root.total / FULL_SHARE);
    const target = head > base ? SLOWER : FASTER;
    const channels = [0, 8, 16].map((shift) => {
      const [from, to] = [UNCHANGED, target].map((colour) => (colour >> shift) & 255);
      return Math.round(from + (to - from) * strength) << shift;
    });
    return formatColour(channels[0] | channels[1] | channels[2]);
  }

  /** @param {TreeNode} node */
  describe(node) {
    const [base, head] = this.#times(node);
    const spell = (/** @type {number} */ value) => formatValue(this.other.slice, value);
    const sign = head < base ? "-" : "+";
    const own = !base ? "new" : !head ? "gone" : `${sign}${((100 * Math.abs(head - base)) / base).toFixed(1)}%`;
    return `${spell(base)} to ${spell(head)}: ${sign}${spell(Math.abs(head - base))}, ${own}`;
  }
}
