// What the differential page adds: each frame's time on the other side, and a colour for it.
import { formatColour } from "./format.js";
import { formatValue, timeMethods } from "./model.js";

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

/**
 * The blocks, with a word on each column of scaled times. Those are in the tables that begin with the base's.
 * @param {import("./data.js").Difference} difference
 * @param {"changes" | "summary"} part
 */
export function markScaled(difference, part) {
  return difference[part].map((block) =>
    difference.headScale !== 1 && "headings" in block && block.headings[0] === "Base"
      ? { ...block, headings: block.headings.map((heading) => (heading === "Head" ? "Head, scaled" : heading)) }
      : block,
  );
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
    this.otherTimes = timeMethods(other.slice);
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
   * @param {number} drawn
   * @param {number} other
   */
  sides(drawn, other) {
    return this.drawsBase ? [drawn, other] : [other, drawn];
  }

  /** @param {TreeNode} node */
  #times(node) {
    return this.sides(node.total, this.#counterpart(node)?.total ?? 0);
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

  /** @param {number} change */
  spellChange(change) {
    return change ? `${change < 0 ? "-" : "+"}${formatValue(this.other.slice, Math.abs(change))}` : "0";
  }

  /** @param {number[]} sides */
  spell([base, head]) {
    const { slice } = this.other;
    const scale = slice.profile.difference?.headScale ?? 1;
    const growth = `${head < base ? "-" : "+"}${((100 * Math.abs(head - base)) / base).toFixed(1)}%`;
    const own = base === head ? "unchanged" : !base ? "new" : !head ? "gone" : growth;
    const scaled = scale !== 1 && head ? ` scaled (${formatValue(slice, head / scale)} as measured)` : "";
    return `${formatValue(slice, base)} to ${formatValue(slice, head)}${scaled}: ${this.spellChange(head - base)}, ${own}`;
  }

  /** @param {TreeNode} node */
  describe(node) {
    return this.spell(this.#times(node));
  }
}
