// The steps that take more than one part of the view to make.
import { SIDE } from "./change.js";
import { snapSpan } from "./clock.js";
import { selectRows, selectRuns } from "./filters.js";
import { carryLineage } from "./paths.js";
import { lineageOfHit, methodNamed } from "./search.js";
import { WHOLE_PROFILE, defaultView } from "./state.js";
import { keyOf, lineageOf, nodesDownTo } from "./tree.js";

/** @typedef {import("./state.js").View} View */

// Of the graph's width. A frame that is sought and narrower than the first is zoomed to the second.
const SEEN_SHARE = 0.05;
const LEGIBLE_SHARE = 0.15;

/**
 * The index of the hit that the cursor is on, or -1.
 * @param {import("./search.js").Hit[]} hits
 * @param {View} view
 */
export function currentHit(hits, { frame, zoom }) {
  const key = keyOf(frame.length ? frame : zoom);
  return hits.findIndex((hit) => hit.key === key);
}

export class Navigation {
  /**
   * @param {import("./state.js").ViewState} state
   * @param {import("./derived.js").Derived} derived
   */
  constructor(state, derived) {
    this.state = state;
    this.derived = derived;
    this.profile = state.profile;
  }

  /**
   * @param {string} key
   * @param {string | undefined} value undefined for all
   */
  filter(key, value) {
    const where = { ...this.state.view.where, [key]: value ?? "" };
    if (value === undefined) delete where[key];
    this.state.update({ where });
  }

  /**
   * @param {string} key
   * @param {string} value
   */
  toggleFilter(key, value) {
    this.filter(key, this.state.view.where[key] === value ? undefined : value);
  }

  /**
   * Changes which frames there are, and stays on the same ones.
   * @param {Partial<View>} settings
   */
  reshape(settings) {
    const { view } = this.state;
    const next = { ...view, ...settings };
    if (next.frames === view.frames && next.recursion === view.recursion) return this.state.update(settings);
    const tree = this.derived.tree(view);
    const [zoom, frame] = [view.zoom, view.frame].map((lineage) => carryLineage(tree, lineage, next));
    this.state.update({ ...settings, zoom, frame, open: [] });
  }

  /**
   * Only the metric that the page was made for has times and runs.
   * @param {string} metric
   */
  chooseMetric(metric) {
    const where = { ...this.state.view.where };
    delete where.run;
    if (metric !== this.state.view.metric) this.state.update({ metric, where, span: [], range: [] });
  }

  /**
   * Puts the cursor on a hit, and zooms only if that is needed to see it.
   * @param {View} view
   * @param {import("./search.js").Hit | undefined} hit
   * @returns {Partial<View>}
   */
  #lookAt(view, hit) {
    if (!hit) return { frame: [] };
    const tree = this.derived.tree(view);
    const frame = lineageOfHit(tree, hit);
    const node = tree.find(frame);
    const callers = [tree.root, ...nodesDownTo(node)];
    const zoom = tree.find(view.zoom);
    if (callers.includes(zoom) && node.total >= SEEN_SHARE * zoom.total) return { frame, method: node.method };
    const caller = callers.find(({ total }) => node.total >= LEGIBLE_SHARE * total) ?? node;
    return { zoom: lineageOf(caller), frame, method: node.method };
  }

  /**
   * Selects a method, and goes to its widest frame.
   * @param {number} method
   * @param {{from?: Partial<View>, gesture?: string}} options `from` are changes to make first
   */
  showMethod(method, { from = {}, gesture = "" } = {}) {
    const view = { ...this.state.view, ...from, method };
    const changes = this.derived.changes(view);
    if (changes?.otherTimes.total[method] && !this.derived.times(view).total[method]) {
      view.where = { ...view.where, [SIDE]: "base" };
      if (changes.drawsBase) delete view.where[SIDE];
    }
    this.state.update({ ...view, ...this.#lookAt(view, this.derived.hits(view, "method")[0]) }, gesture);
  }

  /**
   * Goes to the next frame that the search finds, or of the selected method; with -1, to the one before.
   * @param {"search" | "method"} of
   * @param {number} direction
   */
  step(of, direction) {
    const { view } = this.state;
    const hits = this.derived.hits(view, of);
    const current = currentHit(hits, view);
    const next = current < 0 ? Math.min(0, direction) : (current + direction) % hits.length;
    if (hits.length) this.state.update(this.#lookAt(view, hits.at(next)));
  }

  /**
   * A run's time, and as much again on either side.
   * @param {string} id
   */
  #rangeAround(id) {
    const { events, clock, timed } = this.profile;
    const inRun = selectRuns(this.profile, id);
    let [from, to] = [Infinity, 0];
    for (let i = 0; i < events.run.length; i++) {
      if (!inRun[events.run[i]]) continue;
      from = Math.min(from, events.start[i]);
      to = Math.max(to, events.start[i] + events.weight[i]);
    }
    if (!timed || from >= to) return [];
    return snapSpan(clock, Math.max(events.first, 2 * from - to), Math.min(events.last, 2 * to - from));
  }

  /**
   * Leaves out the filters on having no value that would change nothing.
   * @param {Record<string, string>} where
   */
  #simplify(where) {
    const count = (/** @type {typeof where} */ filters) =>
      selectRows(this.profile, filters, "all").reduce((sum, selected) => sum + selected, 0);
    const named = Object.fromEntries(Object.entries(where).filter(([, value]) => value));
    return count(named) === count(where) ? named : where;
  }

  /** What explains a process's memory best, in a profile of allocations that saw any stay. */
  #metricOfGrowth() {
    const { metrics, eventsByMetric } = this.profile;
    return metrics.find(({ name }, index) => name === "retained-bytes" && eventsByMetric[index].weight.some(Boolean))
      ?.name;
  }

  /**
   * Goes from a row of the overview, or of a difference, to its flame graph.
   * @param {Record<string, string>} link
   * @param {number[]} span
   */
  follow({ method, place, ...where }, span = []) {
    const { metric, idle } = defaultView(this.profile);
    const from = {
      ...WHOLE_PROFILE,
      tab: "graph",
      metric: ("process" in where && this.#metricOfGrowth()) || metric,
      idle,
    };
    if (method !== undefined) return this.showMethod(methodNamed(this.profile, method, place), { from });
    const range = "run" in where ? this.#rangeAround(where.run) : [];
    this.state.update({ ...from, where: this.#simplify(where), span, range });
  }
}
