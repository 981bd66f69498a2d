// One lane for each thread. A column is as high as the share of its time that was sampled.
import { byId, element, faint, fitText, freshContext, showLegend, showTooltip, swatch, themeColour } from "./dom.js";
import { formatDuration, formatPercent } from "./format.js";

/**
 * @typedef {{name: string, threads: number[], columns: Float32Array}} Lane
 *   `columns` has, for each pixel and state, the share of the pixel's time.
 */

const LANE_HEIGHT = 16;
const AXIS_HEIGHT = 16;
const MOST_LANES = 64;
const QUIET_SHARE = 0.03; // of the busiest thread's time

// In wall mode every thread has the whole time, and those that only wait are the quiet ones.
const IDLE = ["io", "sleep", "lock", "stopped"];

/** @type {Record<string, string>} */
const STATE_COLOURS = {
  running: "#3f9b57",
  nogvl: "#a5d66f",
  gc_mark: "#e5484d",
  gc_sweep: "#f59a9c",
  gc_compact: "#a3262a",
  gvl_wait: "#f5a623",
  io: "#4c9be8",
  sleep: "#aab2bd",
  lock: "#a782de",
  cpu_wait: "#a9805b",
  stopped: "#6b6b6b",
};

export class Timeline {
  /** @type {Lane[]} */
  lanes = [];
  /** @type {number[]} */
  span = [];
  /** @type {Uint8Array | undefined} by row */
  selected;
  /** @type {number | undefined} */
  dragStart;
  gutter = 0;
  width = 0;

  /**
   * @param {import("./data.js").Profile} profile
   * @param {import("./state.js").Update} update
   * @param {(thread: number) => void} toggleThread
   */
  constructor(profile, update, toggleThread) {
    this.profile = profile;
    this.update = update;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("lanes-canvas"));
    this.hidden = !profile.timed || !profile.events.row.length;
    this.canvas.addEventListener("pointerdown", (event) => {
      const threads = this.#laneAt(event)?.threads;
      if (event.offsetX >= this.gutter) {
        this.dragStart = event.offsetX;
        this.canvas.setPointerCapture(event.pointerId);
      } else if (threads?.length === 1) {
        toggleThread(threads[0]);
      }
    });
    this.canvas.addEventListener("pointermove", (event) => {
      showTooltip(event, this.dragStart === undefined ? this.#describe(event) : []);
      if (this.dragStart !== undefined) this.#paint(this.#dragged(event));
    });
    this.canvas.addEventListener("pointerup", (event) => {
      if (this.dragStart !== undefined) update({ span: this.#dragged(event) }, { remember: true });
      this.dragStart = undefined;
    });
    this.canvas.addEventListener("pointercancel", () => (this.dragStart = undefined));
    this.canvas.addEventListener("pointerleave", (event) => showTooltip(event, []));
    this.canvas.addEventListener("keydown", (event) => this.#pressed(event));
    byId("clear-span").addEventListener("click", () => update({ span: [] }, { remember: true }));
    new ResizeObserver(() => this.selected && this.show(this.selected, this.span)).observe(byId("lanes"));
  }

  /**
   * @param {Uint8Array} selected by row
   * @param {number[]} span
   */
  show(selected, span) {
    if (this.hidden) return;
    const gutter = Math.min(220, Math.floor(this.canvas.clientWidth / 4));
    const width = Math.max(1, this.canvas.clientWidth - gutter - 10);
    const stale = selected !== this.selected || width !== this.width;
    Object.assign(this, { selected, span, gutter, width });
    if (stale) this.#fillLanes(selected);
    const [from, to] = span;
    byId("span").textContent = span.length
      ? `${formatDuration(to - from)}, from ${formatDuration(from)}`
      : "Drag to select a span";
    byId("clear-span").hidden = !span.length;
    this.#paint(span);
  }

  /**
   * The busiest threads get a lane each, and the others share one.
   * @param {Uint8Array} selected
   */
  #chooseLanes(selected) {
    const { events, rows, threads, states } = this.profile;
    const busy = new Float64Array(threads.length);
    const interest = states.map((name) => (IDLE.includes(name) ? QUIET_SHARE / 2 : 1));
    events.row.forEach(
      (row, i) => (busy[rows.thread[row]] += selected[row] * events.weight[i] * interest[rows.state[row]]),
    );
    const active = [...busy.keys()].filter((thread) => busy[thread]).sort((a, b) => busy[b] - busy[a]);
    const own = Math.min(MOST_LANES, active.filter((thread) => busy[thread] >= QUIET_SHARE * busy[active[0]]).length);
    const others = active.length > own + 1 ? active.splice(own) : [];
    const severalProcesses = threads.some(({ process }) => process !== threads[0].process);
    const lanes = active
      .map((thread) => {
        const { name, pid } = threads[thread];
        return { name: severalProcesses ? `${pid}  ${name}` : name, threads: [thread] };
      })
      .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    if (others.length) lanes.push({ name: `${others.length} other threads`, threads: others });
    return lanes.map((lane) => ({ ...lane, columns: new Float32Array((this.width + 1) * states.length) }));
  }

  /** @param {Uint8Array} selected */
  #fillLanes(selected) {
    const { events, rows, states } = this.profile;
    this.lanes = this.#chooseLanes(selected);
    /** @type {Float32Array[]} */
    const columnsOf = [];
    for (const lane of this.lanes) for (const thread of lane.threads) columnsOf[thread] = lane.columns;
    const scale = this.width / (events.last - events.first);
    const seen = new Uint8Array(states.length);
    for (let i = 0; i < events.row.length; i++) {
      const row = events.row[i];
      if (!selected[row]) continue;
      const left = (events.start[i] - events.first) * scale;
      const right = left + events.weight[i] * scale;
      const columns = columnsOf[rows.thread[row]];
      seen[rows.state[row]] = 1;
      for (let x = Math.floor(left); columns && x < right; x++) {
        columns[x * states.length + rows.state[row]] += Math.min(right, x + 1) - Math.max(left, x);
      }
    }
    showLegend(
      "state-legend",
      states.filter((_, state) => seen[state]).map((name) => ({ name, colour: STATE_COLOURS[name] })),
    );
  }

  /**
   * @param {Lane} lane
   * @param {number} x
   */
  #column({ columns }, x) {
    const { length } = this.profile.states;
    return columns.subarray(x * length, (x + 1) * length);
  }

  /** @param {CanvasRenderingContext2D} context */
  #paintAxis(context) {
    const { first, last } = this.profile.events;
    const least = (90 * (last - first)) / this.width;
    const unit = least > 60e9 ? 60e9 : 1;
    const power = unit * 10 ** Math.floor(Math.log10(least / unit));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    context.fillStyle = themeColour("faint");
    for (let time = Math.ceil(first / step) * step; time < last - step / 2; time += step) {
      context.fillRect(this.#xOf(time), 2, 1, AXIS_HEIGHT - 3);
      context.fillText(formatDuration(time), this.#xOf(time) + 4, AXIS_HEIGHT / 2);
    }
  }

  /** @param {number[]} span */
  #paint(span) {
    const height = AXIS_HEIGHT + this.lanes.length * LANE_HEIGHT + 3;
    const context = freshContext(this.canvas, height);
    const [text, panel] = ["text", "panel"].map(themeColour);
    this.#paintAxis(context);
    this.lanes.forEach((lane, index) => {
      const top = AXIS_HEIGHT + index * LANE_HEIGHT;
      context.fillStyle = text;
      context.fillText(fitText(context, lane.name, this.gutter - 16), 10, top + LANE_HEIGHT / 2);
      context.fillStyle = panel;
      context.fillRect(this.gutter, top, this.width, LANE_HEIGHT - 2);
      this.#paintLane(context, lane, top + LANE_HEIGHT - 2);
    });
    if (!span.length) return;
    const [left, right] = span.map((time) => this.#xOf(time));
    context.strokeStyle = themeColour("accent");
    context.strokeRect(left, 0.5, right - left, height - 1);
    context.globalAlpha = 0.7;
    context.fillStyle = themeColour("page");
    context.fillRect(this.gutter, AXIS_HEIGHT, left - this.gutter, height);
    context.fillRect(right, AXIS_HEIGHT, this.gutter + this.width - right, height);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Lane} lane
   * @param {number} floor
   */
  #paintLane(context, { columns }, floor) {
    const { states } = this.profile;
    const sums = new Float32Array(this.width);
    columns.forEach((share, i) => (sums[Math.floor(i / states.length)] += share));
    const bottoms = new Float32Array(this.width).fill(floor);
    states.forEach((name, state) => {
      context.fillStyle = STATE_COLOURS[name];
      for (let x = 0; x < this.width; x++) {
        const share = columns[x * states.length + state];
        if (!share) continue;
        // A nearly idle column still gets two pixels, and threads that share a lane do not overflow.
        const height = (share / sums[x]) * Math.max(2, Math.min(1, sums[x]) * (LANE_HEIGHT - 2));
        context.fillRect(this.gutter + x, (bottoms[x] -= height), 1, height);
      }
    });
  }

  /** @param {number} time */
  #xOf(time) {
    const { first, last } = this.profile.events;
    return this.gutter + this.width * Math.max(0, Math.min(1, (time - first) / (last - first)));
  }

  /** @param {number} x */
  #timeAt(x) {
    const { first, last } = this.profile.events;
    return Math.round(first + (last - first) * Math.max(0, Math.min(1, (x - this.gutter) / this.width)));
  }

  /** @param {MouseEvent} event */
  #laneAt({ offsetY }) {
    return /** @type {Lane | undefined} */ (this.lanes[Math.floor((offsetY - AXIS_HEIGHT) / LANE_HEIGHT)]);
  }

  /**
   * A mere click selects nothing.
   * @param {MouseEvent} event
   */
  #dragged({ offsetX }) {
    const start = this.dragStart ?? offsetX;
    const [from, to] = [Math.min(start, offsetX), Math.max(start, offsetX)].map((x) => this.#timeAt(x));
    return Math.abs(offsetX - start) > 2 && from < to ? [from, to] : [];
  }

  /** @param {MouseEvent} event */
  #describe(event) {
    const lane = this.#laneAt(event);
    if (!lane) return [];
    const { threads, processes, states } = this.profile;
    const name = element("b", {}, lane.name);
    if (event.offsetX < this.gutter) {
      if (lane.threads.length > 1) return [name];
      return [name, processes[threads[lane.threads[0]].process], faint("Click to show only this thread, or all again")];
    }
    const shares = [...this.#column(lane, Math.floor(event.offsetX - this.gutter))].flatMap((share, state) =>
      share
        ? [element("span", {}, swatch(STATE_COLOURS[states[state]]), `${states[state]} ${formatPercent(share, 1)}`)]
        : [],
    );
    return [name, faint(`at ${formatDuration(this.#timeAt(event.offsetX))}`), ...shares];
  }

  /** @param {KeyboardEvent} event */
  #pressed(event) {
    const { first, last } = this.profile.events;
    const [from = first, to = last] = this.span;
    const length = to - from;
    /** @type {Record<string, number[]>} */
    const moves = {
      ArrowLeft: [from - length / 2, length],
      ArrowRight: [from + length / 2, length],
      ArrowUp: [from, length * 2],
      ArrowDown: [from, Math.max(1000, length / 2)],
      Escape: [first, Infinity],
    };
    if (!(event.key in moves) || event.altKey) return;
    event.preventDefault();
    const [wanted, size] = moves[event.key];
    const start = Math.max(first, Math.min(wanted, last - size));
    this.update({ span: size < last - first ? [Math.round(start), Math.round(start + size)] : [] });
  }
}
