// Where each box of the flame graph goes.
import { keyOf, lineageOf, nodesDownTo } from "./tree.js";

/**
 * @typedef {import("./tree.js").TreeNode} TreeNode
 * @typedef {{node: TreeNode, x: number, width: number, row: number, run?: TreeNode[]}} Box
 *   With `run`, it stands for all those nodes, of which `node` is the last.
 *
 * @typedef {object} Scene
 * @property {import("./tree.js").CallTree} tree
 * @property {TreeNode} zoom
 * @property {TreeNode} cursor
 * @property {boolean} fold
 * @property {number[]} open
 * @property {number} method
 * @property {Uint8Array | null} matched
 * @property {import("./change.js").Changes | null} changes
 */

const NARROWEST_BOX = 0.6;
const CALLERS_SHOWN = 2;
const FOLD_MIN_LENGTH = 4;
const FOLD_TOLERANCE = 0.02;
const FOLD_MAX_LOSS = 0.12;

/**
 * The library frames below `first` that only hand its time on, as in user/analysis/tree.c. The
 * frame that was sought is never among them.
 * @param {Scene} scene
 * @param {TreeNode} first
 * @param {Set<TreeNode>} unfolded
 */
function foldableRun({ tree, zoom, cursor, method }, first, unfolded) {
  const { methods, categories } = tree.slice.profile;
  const run = [];
  for (let node = first; node.parent && !unfolded.has(node) && !(node === cursor && node.method === method);) {
    const { category, kind } = methods[node.method];
    const [widest] = tree.childrenOf(node);
    if (categories[category].name === "application" || kind === "marker" || kind === "added") break;
    if (!widest || node.total - widest.total > FOLD_TOLERANCE * zoom.total) break;
    if (first.total - widest.total > FOLD_MAX_LOSS * first.total) break;
    run.push(node);
    node = widest;
  }
  return run.length > FOLD_MIN_LENGTH ? run.slice(1) : [];
}

/**
 * @param {Scene} scene
 * @param {number} width
 * @param {number} lastRow the tree is not followed further down, but for the way to the cursor
 * @returns {Box[][]} by row, from left to right
 */
export function layOut(scene, width, lastRow) {
  const { tree, zoom } = scene;
  const scale = width / zoom.total;
  /** @type {Box[][]} */
  const rows = [];
  /** @type {(node: TreeNode, x: number, row: number, run?: TreeNode[]) => void} */
  const place = (node, x, row, run) => {
    (rows[row] ??= []).push({ node, x, row, run, width: Math.min(width, node.total * scale) });
  };

  const callers = nodesDownTo(zoom).slice(0, -1);
  const distant = callers.length > CALLERS_SHOWN + 1 ? callers.splice(0, callers.length - CALLERS_SHOWN) : [];
  if (zoom.parent) place(tree.root, 0, 0);
  if (distant.length) place(distant[distant.length - 1], 0, 1, distant);
  for (const caller of callers) place(caller, 0, rows.length);

  /** @type {Set<TreeNode>} */
  const unfolded = new Set();
  const toCursor = new Set(nodesDownTo(scene.cursor));
  const pending = zoom.total ? [{ node: zoom, x: 0, row: rows.length }] : [];
  for (let next; (next = pending.pop());) {
    let { node, x, row } = next;
    place(node, x, row++);
    if (row > lastRow && !toCursor.has(node)) continue;
    const run = scene.fold ? foldableRun(scene, node, unfolded) : [];
    if (run.length && scene.open.length && scene.open.includes(keyOf(lineageOf(run[0])))) {
      for (const folded of run) unfolded.add(folded);
    } else if (run.length) {
      place(run[run.length - 1], x, row++, run);
      [node] = tree.childrenOf(run[run.length - 1]);
      place(node, x, row++);
    }
    const children = [];
    for (const child of tree.childrenOf(node)) {
      if (child.total * scale < NARROWEST_BOX) break;
      children.push({ node: child, x, row });
      x += child.total * scale;
    }
    pending.push(...children.reverse());
  }
  return rows;
}
