// The call tree, grown only where it is looked at. A node is a range of `order`, a list of paths,
// and finding its children sorts just that range.

/**
 * @typedef {object} TreeNode
 * @property {number} method -1 for the root
 * @property {number} depth 0 for the root
 * @property {number} total
 * @property {number} first
 * @property {number} end
 * @property {TreeNode | null} parent
 * @property {TreeNode[]} [children]
 * @property {boolean} [recurs]
 */

export class CallTree {
  /**
   * @param {import("./model.js").Slice} slice
   * @param {boolean} inverted
   */
  constructor(slice, inverted) {
    this.slice = slice;
    this.inverted = inverted;
    this.order = Uint32Array.from(slice.weights.keys()).filter((path) => slice.weights[path] > 0);
    this.keys = new Int32Array(this.order.length);
    this.places = new Uint32Array(slice.profile.methods.length);
    this.totals = new Float64Array(slice.profile.methods.length);
    /** @type {TreeNode} */
    this.root = { method: -1, depth: 0, total: slice.total, first: 0, end: this.order.length, parent: null };
  }

  /**
   * Notes in `keys` the method that each path goes on to, or -1, and sums them up by method.
   * @param {TreeNode} node
   */
  #countCallees({ first, end, depth }) {
    const {
      order,
      keys,
      places,
      totals,
      inverted,
      slice: { starts, steps, weights },
    } = this;
    const methodOf = this.slice.profile.sites.method;
    const found = [];
    for (let i = first; i < end; i++) {
      const path = order[i];
      const ends = starts[path] + depth >= starts[path + 1];
      const method = ends ? -1 : methodOf[steps[inverted ? starts[path + 1] - 1 - depth : starts[path] + depth]];
      keys[i] = method;
      if (ends) continue;
      if (places[method]++ === 0) found.push(method);
      totals[method] += weights[path];
    }
    return found;
  }

  /**
   * Widest first.
   * @param {TreeNode} node
   */
  childrenOf(node) {
    if (node.children) return node.children;
    const { order, keys, places, totals } = this;
    const methods = this.#countCallees(node).sort((a, b) => totals[b] - totals[a] || a - b);
    let next = node.first;
    node.children = methods.map((method) => {
      const first = next;
      next += places[method];
      places[method] = first;
      return { method, depth: node.depth + 1, total: totals[method], first, end: next, parent: node };
    });
    if (methods.length > 1 || next < node.end) {
      order.slice(node.first, node.end).forEach((path, i) => {
        const method = keys[node.first + i];
        order[method < 0 ? next++ : places[method]++] = path;
      });
    }
    for (const method of methods) places[method] = totals[method] = 0;
    return node.children;
  }

  /**
   * Whether further calls of its method were folded into it.
   * @param {TreeNode} node
   */
  recurs(node) {
    const { starts, recurs } = this.slice;
    if (!recurs || !node.parent) return false;
    return (node.recurs ??= this.order
      .subarray(node.first, node.end)
      .some((path) => recurs[this.inverted ? starts[path + 1] - node.depth : starts[path] + node.depth - 1]));
  }

  /**
   * Follows methods from the root, as far as this tree has them.
   * @param {number[]} methods
   */
  find(methods) {
    let node = this.root;
    for (const method of methods) {
      const child = this.childrenOf(node).find((candidate) => candidate.method === method);
      if (!child) break;
      node = child;
    }
    return node;
  }
}

/**
 * The nodes from the root's child down to `node`.
 * @param {TreeNode} node
 */
export function nodesDownTo(node) {
  const nodes = [];
  for (let at = node; at.parent; at = at.parent) nodes.push(at);
  return nodes.reverse();
}

/**
 * The methods of those nodes, which name a frame in any tree.
 * @param {TreeNode} node
 */
export function lineageOf(node) {
  return nodesDownTo(node).map(({ method }) => method);
}

/**
 * A lineage's key is a hash of 52 bits, which begins as 0 and is extended by each method.
 * @param {number} key
 * @param {number} method
 */
export function extendKey(key, method) {
  const low = Math.imul((key >>> 0) ^ (method + 1), 0x9e3779b1);
  const high = Math.imul((key / 2 ** 32) ^ (low >>> 7) ^ (low << 13), 0x85ebca6b) >>> 12;
  return high * 2 ** 32 + ((low ^ (low >>> 15) ^ high) >>> 0);
}

/** @param {number[]} lineage */
export function keyOf(lineage) {
  return lineage.reduce((key, method) => extendKey(key, method), 0);
}
