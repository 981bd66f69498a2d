// The flame graph. The canvas is as large as its window, and draws the rows scrolled into it.
import { byId, element, faint, fitText, freshContext, showTooltip, themeColour } from "./dom.js";
import { formatColour, formatPercent } from "./format.js";
import { formatValue } from "./model.js";
import { layOut } from "./layout.js";
import { keyOf, lineageOf } from "./tree.js";

/**
 * @typedef {import("./layout.js").Box} Box
 * @typedef {import("./layout.js").Scene} Scene
 */

const ROW_HEIGHT = 18;

export class FlameGraph {
  /** @type {Box[][]} */
  rows = [];
  /** @type {Scene | undefined} */
  scene;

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
    const { zoom, cursor } = this.scene ?? {};
    this.scene = scene;
    if (scene.zoom !== zoom) this.window.scrollTop = 0;
    this.#arrange(scene);
    if (scene.zoom !== zoom || scene.cursor !== cursor) this.#scrollToCursor(scene);
    byId("status").replaceChildren(...this.#describe(this.#cursorBox()).flatMap((part) => [part, " \u2003"]));
    this.#paint();
  }

  /**
   * Most boxes of a Rails profile lie far below the window, so the graph grows as it is scrolled.
   * @param {Scene} scene
   */
  #arrange(scene, scrollTop = this.window.scrollTop) {
    this.rows = layOut(scene, this.canvas.clientWidth, (scrollTop + 1.5 * this.window.clientHeight) / ROW_HEIGHT);
    byId("flame-extent").style.height = `${(this.rows.length + 1) * ROW_HEIGHT}px`;
  }

  /** @param {Scene} scene */
  #scrollToCursor(scene) {
    const top = (this.#cursorBox()?.row ?? 0) * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.window;
    if (top >= scrollTop && top + 2 * ROW_HEIGHT <= scrollTop + clientHeight) return;
    const wanted = Math.max(0, Math.round((top - clientHeight / 2) / ROW_HEIGHT) * ROW_HEIGHT);
    this.#arrange(scene, wanted);
    this.window.scrollTop = wanted;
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
    const recurs = !box.run && this.scene.tree.recurs(box.node);
    const ofZoom = zoom !== root && depth > zoom.depth ? `, ${formatPercent(total, zoom.total)} of the zoom` : "";
    return [
      element("b", {}, this.#label(box)),
      changes?.describe(box.node) ?? `${formatValue(slice, total)}, ${formatPercent(total, root.total)}${ofZoom}`,
      ...(place ? [faint(line ? `${place}:${line}` : place)] : []),
      ...(recurs ? [faint("Its recursive calls are folded into it")] : []),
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
        const mark = !run && tree.recurs(node) ? "↻ " : "";
        context.fillText(mark + fitText(context, label, width - (mark ? 24 : 8)), x + 4, y + ROW_HEIGHT / 2);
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
    const isCursor = (/** @type {Box} */ { node, run }) => (run ?? [node]).some((one) => one === this.scene?.cursor);
    return this.rows.find((row) => row.some(isCursor))?.find(isCursor) ?? this.rows[0]?.[0];
  }

  /** @param {Box | undefined} box */
  #open(box) {
    if (!box || !this.scene) return;
    const { node, run } = box;
    if (run && node.depth > this.scene.zoom.depth) {
      this.update({ open: [...this.scene.open, keyOf(lineageOf(run[0]))] });
    } else {
      this.update({ zoom: lineageOf(node), frame: [], method: Math.max(0, node.method) });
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
    const next = neighbours[event.key];
    if (!next) return;
    const method = next.run ? 0 : Math.max(0, next.node.method);
    // No lineage leads to the root, and an empty one stands for the zoomed frame.
    this.update({ frame: next.node.parent ? lineageOf(next.node) : [0], method }, event.repeat ? "arrows" : "");
  }
}
