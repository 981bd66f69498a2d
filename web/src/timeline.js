// The timeline's mouse and keys, and the bar that tells the selected span.
import { formatTime, snapSpan, spanFlags } from "./clock.js";
import { cached } from "./derived.js";
import { byId, element, faint, showLegend, showTooltip, swatch } from "./dom.js";
import { runId, selectRuns } from "./filters.js";
import { formatDuration, formatPercent } from "./format.js";
import { RUN_HEIGHT, STATE_COLOURS, laneTops, paintAxis, paintLanes } from "./lane_painter.js";
import { chooseLanes, fillColumns } from "./lanes.js";

/** @typedef {import("./lane_painter.js").Picture} Picture */

const CLICK_PIXELS = 2; // a drag is longer

export class Timeline {
  /** @type {Picture | undefined} */
  picture;
  /** @type {number | undefined} */
  dragStart;
  #lanesOf = cached(chooseLanes);
  #columnsOf = cached(fillColumns);

  /** @param {import("./navigation.js").Navigation} navigation */
  constructor(navigation) {
    const { state, profile } = navigation;
    this.navigation = navigation;
    this.state = state;
    this.profile = profile;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("lanes-canvas"));
    this.canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      this.dragStart = event.offsetX;
      this.canvas.setPointerCapture(event.pointerId);
    });
    this.canvas.addEventListener("pointermove", (event) => {
      showTooltip(event, this.dragStart === undefined ? this.#describe(event) : []);
      const span = this.#dragged(event);
      if (this.picture && span) paintLanes(this.canvas, this.picture, span);
    });
    this.canvas.addEventListener("pointerup", (event) => {
      const span = this.#dragged(event);
      if (span) state.update({ span });
      else if (this.dragStart !== undefined) this.#clicked(event);
      this.dragStart = undefined;
    });
    this.canvas.addEventListener("pointercancel", () => (this.dragStart = undefined));
    this.canvas.addEventListener("pointerleave", (event) => showTooltip(event, []));
    this.canvas.addEventListener("keydown", (event) => this.#pressed(event));
    byId("clear-span").onclick = () => state.update({ span: [] });
    byId("zoom-span").onclick = () => state.update({ range: state.view.span });
    byId("whole-range").onclick = () => state.update({ range: [] });
    byId("copy-span").onclick = () => navigator.clipboard.writeText(byId("span-flags").textContent ?? "");
    new ResizeObserver(() => this.picture && this.#paint()).observe(byId("lanes"));
  }

  #shown = cached((/** @type {unknown[]} */ ...causes) => causes && this.#paint());
  #followed = cached((/** @type {string | undefined} */ run) => run && this.#scrollToRun());

  /** @param {string} theme */
  show(theme) {
    const { view } = this.state;
    const { events, timed } = this.navigation.derived.weights(view).profile;
    byId("timeline").hidden = !timed || !events.row.length;
    if (byId("timeline").hidden) return;
    this.#showSpan();
    this.#shown(this.navigation.derived.rows(view), `${view.span} ${view.range}`, view.lanes, view.where.run, theme);
    this.#followed(view.where.run);
  }

  #showSpan() {
    const { span, range } = this.state.view;
    const { clock } = this.profile;
    const [from, to] = span;
    byId("span-bar").hidden = !span.length;
    byId("span").textContent = span.length ? `${formatDuration(to - from)} from ${formatTime(clock, from)}` : "";
    byId("span-flags").textContent = span.length && clock ? spanFlags(clock, span) : "";
    byId("copy-span").hidden = !span.length || !clock || !navigator.clipboard;
    byId("zoom-span").hidden = !span.length || span.join() === range.join();
    byId("whole-range").hidden = !range.length;
  }

  #paint() {
    const { profile, canvas } = this;
    const { view } = this.state;
    if (!canvas.clientWidth) return;
    const gutter = Math.min(180, Math.floor(canvas.clientWidth / 4));
    const width = Math.max(1, canvas.clientWidth - gutter - 10);
    const [from = profile.events.first, to = profile.events.last] = view.range;
    const selected = this.navigation.derived.rows(view);
    const lanes = this.#lanesOf(profile, selected, view.lanes);
    const { byLane: columns, states } = this.#columnsOf(profile, selected, lanes, from, to, width);
    const inRun = "run" in view.where ? selectRuns(profile, view.where.run) : null;
    this.picture = { profile, lanes, columns, tops: laneTops(lanes), range: [from, to], gutter, width, inRun };
    paintAxis(/** @type {HTMLCanvasElement} */ (byId("axis-canvas")), this.picture);
    paintLanes(canvas, this.picture, view.span);
    showLegend(
      "state-legend",
      states.map((name) => ({ name, colour: STATE_COLOURS[name] })),
    );
  }

  #scrollToRun() {
    const { lanes = [], tops = [], inRun } = this.picture ?? {};
    const lane = lanes.findIndex(({ stretches }) => stretches.some(({ run }) => inRun?.[run]));
    const { scrollTop, clientHeight } = byId("lanes");
    if (tops[lane] < scrollTop || tops[lane + 1] > scrollTop + clientHeight) {
      byId("lanes").scrollTop = tops[lane] - clientHeight / 2;
    }
  }

  /**
   * @param {Picture} picture
   * @param {number} x
   */
  #timeAt({ range: [from, to], gutter, width }, x) {
    return from + (to - from) * Math.max(0, Math.min(1, (x - gutter) / width));
  }

  /**
   * The lane under the mouse, and the run.
   * @param {MouseEvent} event
   */
  #spotAt({ offsetX, offsetY }) {
    if (!this.picture) return undefined;
    const { lanes, tops, columns, gutter, range, width } = this.picture;
    const index = tops.findIndex((top) => top > offsetY) - 1;
    if (index < 0) return undefined;
    const lane = lanes[index];
    const time = this.#timeAt(this.picture, offsetX);
    const isOnName = offsetX < gutter || lane.kind === "process";
    const pixel = (range[1] - range[0]) / width;
    const stretch = isOnName ? undefined : lane.stretches.find(({ start, end }) => start <= time && time < end + pixel);
    const { length } = this.profile.states;
    const x = Math.floor(offsetX - gutter);
    const shares = columns[index].subarray(x * length, (x + 1) * length);
    return { lane, time, isOnName, stretch, shares, isOnRun: offsetY - tops[index] < RUN_HEIGHT };
  }

  /** @param {MouseEvent} event */
  #dragged({ offsetX }) {
    const { picture, dragStart = offsetX } = this;
    const [left, right] = [Math.min(dragStart, offsetX), Math.max(dragStart, offsetX)];
    if (!picture || right - left <= CLICK_PIXELS || right < picture.gutter) return undefined;
    return snapSpan(this.profile.clock, this.#timeAt(picture, left), this.#timeAt(picture, right));
  }

  /** @param {MouseEvent} event */
  #clicked(event) {
    const { lane, isOnName, isOnRun, stretch } = this.#spotAt(event) ?? {};
    if (stretch && isOnRun) this.navigation.toggleFilter("run", runId(this.profile, stretch.run));
    else if (!lane || !isOnName) this.state.update({ span: [] });
    else if (lane.kind === "others") this.state.update({ lanes: true });
    else this.navigation.toggleFilter(lane.kind, String(lane.id));
  }

  /** @param {import("./lanes.js").Stretch} stretch */
  #describeRun({ run, start, end }) {
    const { labels, runs, clock } = this.profile;
    const nameOf = (/** @type {number} */ id) => labels[runs.work[id]].value;
    return [
      element("b", {}, nameOf(run), runs.parent[run] ? ` in ${nameOf(runs.parent[run])}` : ""),
      faint(
        `run ${runId(this.profile, run)}, seen for ${formatDuration(end - start)} from ${formatTime(clock, start)}`,
      ),
    ];
  }

  /** @param {MouseEvent} event */
  #describe(event) {
    const spot = this.#spotAt(event);
    if (!spot) return [];
    const { lane, time, isOnName, isOnRun, stretch, shares } = spot;
    const { threads, processes, states, clock } = this.profile;
    const name = element("b", {}, lane.name);
    if (isOnName && lane.kind === "others") return [name, faint("Click to give each a lane")];
    if (isOnName) {
      const { process, tid } = threads[lane.id] ?? {};
      const owner = lane.kind === "thread" ? [`${tid ? `tid ${tid} ` : ""}in ${processes[process]}`] : [];
      return [name, ...owner, faint(`Click to show only this ${lane.kind}, or all again`)];
    }
    if (stretch && isOnRun) return [...this.#describeRun(stretch), faint("Click to show only this run, or all again")];
    const parts = [...shares].flatMap((share, state) =>
      share
        ? [element("span", {}, swatch(STATE_COLOURS[states[state]]), `${states[state]} ${formatPercent(share, 1)}`)]
        : [],
    );
    return [name, faint(`at ${formatTime(clock, time)}`), ...parts, ...(stretch ? this.#describeRun(stretch) : [])];
  }

  /** @param {KeyboardEvent} event */
  #pressed(event) {
    const { span } = this.state.view;
    const [first, last] = this.picture?.range ?? [];
    const [from = first, to = last] = span;
    const length = to - from;
    /** @type {Record<string, number[]>} */
    const moves = {
      ArrowLeft: [from - length / 2, length],
      ArrowRight: [from + length / 2, length],
      ArrowUp: [from, length * 2],
      ArrowDown: [from, length / 2],
      ...(span.length ? { Escape: [first, Infinity] } : {}),
    };
    if (event.key === "Enter" && span.length) this.state.update({ range: span });
    if (!Object.hasOwn(moves, event.key) || event.altKey) return;
    event.preventDefault();
    const [wanted, size] = moves[event.key];
    const start = Math.max(first, Math.min(wanted, last - size));
    const next = size < last - first ? snapSpan(this.profile.clock, start, start + size) : [];
    this.state.update({ span: next }, event.repeat ? "span" : "");
  }
}
