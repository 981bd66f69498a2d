// The flame graph. The canvas is as large as its window, and draws the rows scrolled into it.
import { byId, element, faint, fitText, freshContext, showTooltip, themeColour } from "./dom.js";
import { formatColour, formatPercent } from "./format.js";
import { formatValue } from "./model.js";
import { lineage } from "./tree.js";

/**
 * @typedef {import("./tree.js").TreeNode} TreeNode
 * @typedef {import("./tree.js").CallTree} CallTree
 * @typedef {{node: TreeNode, x: number, width: number, row: number, run?: TreeNode[]}} Box
 *   With `run`, it stands for all those nodes, of which `node` is the last.
 * @typedef {{tree: CallTree, zoom: TreeNode, fold: boolean, method: number, matched: Uint8Array | null,
 *   changes: import("./change.js").Changes | null}} Scene
 */

const ROW_HEIGHT = 18;
const NARROWEST_BOX = 0.6;
const CALLERS_SHOWN = 2;
const FOLD_MIN_LENGTH = 4;
const FOLD_TOLERANCE = 0.02;
const FOLD_MAX_LOSS = 0.12;

/**
 * The library frames below `first` that only hand its time on, as in user/analysis/tree.c.
 * @param {Scene} scene
 * @param {TreeNode} first
 */
function foldableRun({ tree, zoom }, first) {
  const { methods, categories } = tree.slice.profile;
  const run = [];
  for (let node = first; node.parent && !node.unfolded;) {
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
 * @param {number} lastRow the tree is not followed further down
 * @returns {Box[][]} by row, from left to right
 */
function layOut(scene, width, lastRow) {
  const { tree, zoom } = scene;
  const scale = width / zoom.total;
  /** @type {Box[][]} */
  const rows = [];
  /** @type {(node: TreeNode, x: number, row: number, run?: TreeNode[]) => void} */
  const place = (node, x, row, run) => {
    (rows[row] ??= []).push({ node, x, row, run, width: Math.min(width, node.total * scale) });
  };

  const callers = lineage(zoom).slice(0, -1);
  const distant = callers.length > CALLERS_SHOWN + 1 ? callers.splice(0, callers.length - CALLERS_SHOWN) : [];
  if (zoom.parent) place(tree.root, 0, 0);
  if (distant.length) place(distant[distant.length - 1], 0, 1, distant);
  for (const caller of callers) place(caller, 0, rows.length);

  const pending = zoom.total ? [{ node: zoom, x: 0, row: rows.length }] : [];
  for (let next; (next = pending.pop());) {
    let { node, x, row } = next;
    place(node, x, row++);
    if (row > lastRow) continue;
    const run = scene.fold ? foldableRun(scene, node) : [];
    if (run.length) {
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

export class FlameGraph {
  /** @type {Box[][]} */
  rows = [];
  /** @type {Scene | undefined} */
  scene;
  /** @type {TreeNode | undefined} where the keyboard is */
  cursor;

  /** @param {import("./state.js").Update} update */
  constructor(update) {
    this.update = update;
    this.window = byId("flame");
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("flame-canvas"));
    this.canvas.addEventListener("click", (event) => {
      showTooltip(event, []);
      this.#open(this.#boxAt(event));
    });
    this.canvas.addEventListener("mousemove", (event) => showTooltip(event, this.#describe(this.#boxAt(event))));
    this.canvas.addEventListener("mouseleave", (event) => showTooltip(event, []));
    this.canvas.addEventListener("keydown", (event) => this.#pressed(event));
    this.window.addEventListener("scroll", () => this.scene && this.show(this.scene));
    new ResizeObserver(() => this.scene && this.show(this.scene)).observe(this.window);
  }

  /** @param {Scene} scene */
  show(scene) {
    if (scene.zoom !== this.scene?.zoom) {
      this.window.scrollTop = 0;
      this.cursor = scene.zoom;
    }
    this.scene = scene;
    // Most boxes of a Rails profile lie far below the window, so the graph grows as it is scrolled.
    const lastRow = (this.window.scrollTop + 1.5 * this.window.clientHeight) / ROW_HEIGHT;
    this.rows = layOut(scene, this.canvas.clientWidth, lastRow);
    byId("flame-extent").style.height = `${(this.rows.length + 1) * ROW_HEIGHT}px`;
    byId("status").replaceChildren(...this.#describe(this.#cursorBox()).flatMap((part) => [part, " \u2003"]));
    this.#paint();
  }

  /** @param {Box} box */
  #label({ node, run }) {
    const { tree, zoom } = /** @type {Scene} */ (this.scene);
    const { methods } = tree.slice.profile;
    if (!run) return node.parent ? methods[node.method].name : "all";
    if (node.depth < zoom.depth) return `… ${run.length} more frames`;
    const owners = new Set(run.map(({ method }) => methods[method].owner).filter((owner) => owner && owner[0] !== "("));
    return `… ${run.length} library frames${owners.size ? `: ${[...owners].join(", ")}` : ""}`;
  }

  /** @param {Box | undefined} box */
  #describe(box) {
    if (!box || !this.scene) return [];
    const {
      tree: { slice, root },
      zoom,
      changes,
    } = this.scene;
    const { total, depth, method } = box.node;
    const { place, line } = (!box.run && slice.profile.methods[method]) || { place: null, line: 0 };
    const ofZoom = zoom !== root && depth > zoom.depth ? `, ${formatPercent(total, zoom.total)} of the zoom` : "";
    return [
      element("b", {}, this.#label(box)),
      changes?.describe(box.node) ?? `${formatValue(slice, total)}, ${formatPercent(total, root.total)}${ofZoom}`,
      ...(place ? [faint(line ? `${place}:${line}` : place)] : []),
      ...(box.run ? [faint("Click to show them")] : []),
    ];
  }

  #paint() {
    if (!this.scene) return;
    const { tree, zoom, matched, method, changes } = this.scene;
    const { methods } = tree.slice.profile;
    const { scrollTop, clientHeight } = this.window;
    const context = freshContext(this.canvas, clientHeight);
    const [text, fold, match] = ["text", "fold", "match"].map(themeColour);
    const boxes = this.rows
      .slice(Math.floor(scrollTop / ROW_HEIGHT), (scrollTop + clientHeight) / ROW_HEIGHT + 1)
      .flat();
    const cursor = this.#cursorBox();
    context.strokeStyle = text;
    for (const box of boxes) {
      const { node, run, x, width } = box;
      const y = box.row * ROW_HEIGHT - scrollTop;
      const found = matched && (run ?? [node]).some((one) => matched[one.method]);
      const plain = run || !node.parent;
      const dimmed = !found && (matched || node.depth < zoom.depth);
      context.globalAlpha = dimmed && !plain ? 0.35 : 1;
      context.fillStyle = found
        ? match
        : plain
          ? fold
          : (changes?.colour(node) ?? formatColour(methods[node.method].colour));
      context.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
      context.globalAlpha = 1;
      context.fillStyle = !found && (plain || dimmed) ? text : "#111";
      if (width > (run ? 40 : 24)) {
        const label = run && width < 110 ? `… ${run.length}` : this.#label(box);
        context.fillText(fitText(context, label, width - 8), x + 4, y + ROW_HEIGHT / 2);
      }
      if ((box === cursor && node.parent) || (run ?? [node]).some((one) => one.method === method)) {
        context.lineWidth = box === cursor ? 2 : 1;
        context.strokeRect(x + 0.5, y + 0.5, Math.max(1, width - 2), ROW_HEIGHT - 2);
      }
    }
    context.fillStyle = text;
    if (!zoom.total) context.fillText("No samples", 10, ROW_HEIGHT);
  }

  /** @param {MouseEvent} event */
  #boxAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.window.scrollTop) / ROW_HEIGHT)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width);
  }

  #cursorBox() {
    const isCursor = (/** @type {Box} */ { node }) => node === this.cursor;
    return this.rows.find((row) => row.some(isCursor))?.find(isCursor) ?? this.rows[0]?.[0];
  }

  /** @param {Box | undefined} box */
  #open(box) {
    if (!box || !this.scene) return;
    const { node, run } = box;
    if (run && node.depth > this.scene.zoom.depth) {
      for (const folded of run) folded.unfolded = true;
      this.show(this.scene);
    } else {
      const zoom = lineage(node).map(({ method }) => method);
      this.update({ zoom, method: Math.max(0, node.method) }, { remember: true });
    }
  }

  /** @param {KeyboardEvent} event */
  #pressed(event) {
    const box = this.#cursorBox();
    if (!box || event.altKey) return;
    if (event.key === "Enter") return this.#open(box);
    const row = this.rows[box.row];
    const middle = box.x + box.width / 2;
    /** @type {Record<string, Box | undefined>} */
    const neighbours = {
      ArrowLeft: row[row.indexOf(box) - 1],
      ArrowRight: row[row.indexOf(box) + 1],
      ArrowUp: this.rows[box.row - 1]?.find(({ x, width }) => x <= middle && middle < x + width),
      ArrowDown: this.rows[box.row + 1]?.find(
        ({ x, width }) => box.x < x + width / 2 && x + width / 2 < box.x + box.width,
      ),
    };
    if (!(event.key in neighbours)) return;
    event.preventDefault();
    const { node, row: depth } = neighbours[event.key] ?? box;
    const { scrollTop, clientHeight } = this.window;
    this.cursor = node;
    this.window.scrollTop = Math.min(depth * ROW_HEIGHT, Math.max(scrollTop, (depth + 2) * ROW_HEIGHT - clientHeight));
    this.update({ method: Math.max(0, node.method) });
  }
}
