// Every change of the view passes through update(), and render() works out what it touches.
import { Changes, SIDE } from "./change.js";
import { Controls } from "./controls.js";
import { loadProfile, withMetric } from "./data.js";
import { byId } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { MethodDetail, MethodTable } from "./methods.js";
import { hideFrames, matchMethods, selectRows, timeMatched, timeMethods, weighPaths } from "./model.js";
import { addressOf, viewFromAddress } from "./state.js";
import { Timeline } from "./timeline.js";
import { CallTree } from "./tree.js";

/** @typedef {import("./data.js").Profile} Profile */

/**
 * Wraps a function so that it runs again only when its arguments change.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...given: Arguments) => Result} compute
 * @returns {(...given: Arguments) => Result}
 */
function cached(compute) {
  /** @type {{given: Arguments, result: Result} | undefined} */
  let last;
  return (...given) => {
    if (!last || last.given.some((value, i) => value !== given[i])) last = { given, result: compute(...given) };
    return last.result;
  };
}

/** @param {Profile} profile */
function start(profile) {
  let view = viewFromAddress(profile);
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");

  /** @type {import("./state.js").Update} */
  function update(changes, { remember } = { remember: false }) {
    view = { ...view, ...changes };
    const address = addressOf(profile, view);
    if (address !== (location.hash || "#")) history[remember ? "pushState" : "replaceState"](null, "", address);
    render();
  }

  const weighedBy = cached(withMetric);
  const pathsOf = cached(hideFrames);
  const changesOf = cached(
    (/** @type {string} */ where, /** @type {import("./data.js").Paths} */ paths, /** @type {boolean} */ invert) => {
      const drawn = JSON.parse(where);
      const rows = selectRows(profile, { ...drawn, [SIDE]: drawn[SIDE] === "base" ? "head" : "base" }, "all");
      const other = new CallTree({ profile, ...paths, ...weighPaths(profile, rows, []) }, invert);
      return new Changes(other, drawn[SIDE] === "base");
    },
  );
  const rowsOf = cached((/** @type {string} */ where, /** @type {boolean} */ idle) =>
    selectRows(profile, JSON.parse(where), idle ? "all" : "busy"),
  );
  const hasIdle = profile.rows.idle.includes(1);
  const idleTimeOf = cached(
    (/** @type {Profile} */ weighed, /** @type {string} */ where, /** @type {number[]} */ ...span) =>
      hasIdle ? weighPaths(weighed, selectRows(profile, JSON.parse(where), "idle"), span).total : 0,
  );
  const weightsOf = cached(
    (/** @type {Profile} */ weighed, /** @type {Uint8Array} */ rows, /** @type {number[]} */ ...span) => ({
      profile: weighed,
      ...weighPaths(weighed, rows, span),
    }),
  );
  const sliceOf = cached(
    (/** @type {ReturnType<typeof hideFrames>} */ paths, /** @type {ReturnType<typeof weightsOf>} */ weights) => ({
      ...paths,
      ...weights,
    }),
  );
  const treeOf = cached(
    (/** @type {import("./model.js").Slice} */ slice, /** @type {boolean} */ invert) => new CallTree(slice, invert),
  );
  const timesOf = cached(timeMethods);
  const matchesOf = cached(matchMethods);
  const matchedTimeOf = cached(timeMatched);

  const wholeOf = cached((/** @type {Profile} */ weighed, /** @type {boolean} */ idle) =>
    weightsOf(weighed, rowsOf("{}", idle), -Infinity, Infinity),
  );
  const controls = new Controls(profile, () => view, update);
  const timeline = new Timeline(profile, update, (thread) =>
    controls.filter("thread", view.where.thread === String(thread) ? undefined : String(thread)),
  );
  const flame = new FlameGraph(update);
  const table = new MethodTable(update);
  const detail = new MethodDetail(update);
  /** @type {(rows: Uint8Array, span: number[], theme: string) => void} */
  const showTimeline = cached(timeline.show.bind(timeline));
  const offerFilters = cached(controls.offerFilters.bind(controls));
  const showTable = cached(table.show.bind(table));
  const showDetail = cached(detail.show.bind(detail));
  const hasNativeFrames = profile.methods.some(({ native }) => native);

  function render() {
    const theme = view.theme || (prefersDark.matches ? "dark" : "light");
    document.documentElement.dataset.theme = theme;
    const [from = -Infinity, to = Infinity] = view.span;
    const where = JSON.stringify(profile.difference ? { [SIDE]: "head", ...view.where } : view.where);
    const weighed = weighedBy(profile, view.metric);
    const whole = wholeOf(weighed, view.idle);
    const rows = rowsOf(where, view.idle);
    const slice = sliceOf(pathsOf(profile, view.frames), weightsOf(weighed, rows, from, to));
    const matched = view.search ? matchesOf(profile, view.search) : null;
    const hasNative = hasNativeFrames && view.frames !== "ruby";
    const tree = treeOf(slice, view.invert);
    const changes = profile.difference ? changesOf(where, pathsOf(profile, view.frames), view.invert) : null;

    controls.showTotal(slice, whole.total, idleTimeOf(weighed, where, from, to));
    offerFilters(whole);
    controls.show(slice, matched && matchedTimeOf(slice, matched), hasNative);
    byId("timeline").hidden = timeline.hidden || !weighed.timed;
    if (weighed.timed) showTimeline(rows, view.span, theme);
    showTable(slice, timesOf(slice), matched, view.sort, hasNative && view.table === "native");
    table.select(view.method);
    showDetail(slice, timesOf(slice), view.method);
    flame.show({ tree, zoom: tree.find(view.zoom), fold: view.fold, method: view.method, matched, changes });
  }

  addEventListener("hashchange", () => {
    view = viewFromAddress(profile);
    render();
  });
  prefersDark.addEventListener("change", render);
  render();
}

try {
  start(await loadProfile());
} catch (error) {
  byId("total").textContent = `This page is cut off or damaged, or the browser is too old: ${error}`;
  throw error;
} finally {
  document.body.removeAttribute("aria-busy");
}
