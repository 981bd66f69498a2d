// What follows from a view. Each part is worked out again only when what it rests on has changed.
import { Changes, SIDE } from "./change.js";
import { withMetric } from "./data.js";
import { selectRows, selectRuns } from "./filters.js";
import { inspectMethod, timeMethods, weighPaths } from "./model.js";
import { foldRecursion, hideFrames } from "./paths.js";
import { findHits, matchMethods, timeMatched } from "./search.js";
import { CallTree } from "./tree.js";

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {import("./data.js").Paths} Paths
 * @typedef {import("./state.js").View} View
 * @typedef {import("./model.js").Slice} Slice
 */

/**
 * Wraps a function so that it runs again only when its arguments change.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...given: Arguments) => Result} compute
 * @returns {(...given: Arguments) => Result}
 */
export function cached(compute) {
  /** @type {{given: Arguments, result: Result} | undefined} */
  let last;
  return (...given) => {
    if (!last || last.given.some((value, i) => value !== given[i])) last = { given, result: compute(...given) };
    return last.result;
  };
}

/**
 * @param {Profile} profile
 * @param {string} where as JSON, so that equal ones are the same
 * @param {"all" | "busy" | "idle"} which
 * @param {string} span as JSON
 */
function weigh(profile, where, which, span) {
  const filters = JSON.parse(where);
  const inRun = "run" in filters ? selectRuns(profile, filters.run) : null;
  return { profile, ...weighPaths(profile, selectRows(profile, filters, which), inRun, JSON.parse(span)) };
}

/**
 * @param {Paths} paths
 * @param {ReturnType<typeof weigh>} weights
 * @returns {Slice}
 */
function sliceOf(paths, weights) {
  return { ...paths, ...weights };
}

/**
 * @param {Paths} paths
 * @param {ReturnType<typeof weigh>} weights
 * @param {boolean} invert
 */
function treeOf(paths, weights, invert) {
  return new CallTree(sliceOf(paths, weights), invert);
}

export class Derived {
  #weighedBy = cached(withMetric);
  #weights = cached(weigh);
  #wholeWeights = cached(weigh);
  #idleWeights = cached(weigh);
  #otherWeights = cached(weigh);
  #shown = cached(hideFrames);
  #folded = cached(foldRecursion);
  #slice = cached(sliceOf);
  #tree = cached(treeOf);
  #otherTree = cached(treeOf);
  #changes = cached((/** @type {CallTree} */ other, /** @type {boolean} */ drawsBase) => new Changes(other, drawsBase));
  #times = cached(timeMethods);
  #matched = cached(matchMethods);
  #matchedTime = cached(timeMatched);
  #searchHits = cached(findHits);
  #inspection = cached(inspectMethod);

  /** It looks only in the paths that are known to have the method, which saves a second pass over all. */
  #methodHits = cached(
    (/** @type {CallTree} */ tree, /** @type {number} */ method, /** @type {Slice["weights"]} */ weights) => {
      const matched = new Uint8Array(this.profile.methods.length);
      matched[method] = 1;
      return findHits({ slice: { ...tree.slice, weights }, inverted: tree.inverted }, matched);
    },
  );
  #rows = cached((/** @type {string} */ where, /** @type {boolean} */ idle) =>
    selectRows(this.profile, JSON.parse(where), idle ? "all" : "busy"),
  );

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.hasIdle = profile.rows.idle.includes(1);
  }

  /** @param {View} view */
  #where({ where }) {
    return JSON.stringify(this.profile.difference ? { [SIDE]: "head", ...where } : where);
  }

  /** @param {View} view */
  #treePaths({ frames, recursion }) {
    const shown = this.#shown(this.profile, this.profile.paths, frames);
    return recursion ? this.#folded(this.profile, shown) : shown;
  }

  /** @param {View} view */
  weights(view) {
    const weighed = this.#weighedBy(this.profile, view.metric);
    const [where, span] = [this.#where(view), JSON.stringify(view.span)];
    if (where === "{}" && span === "[]") return this.whole(view);
    return this.#weights(weighed, where, view.idle ? "all" : "busy", span);
  }

  /**
   * With no filter.
   * @param {View} view
   */
  whole({ metric, idle }) {
    return this.#wholeWeights(this.#weighedBy(this.profile, metric), "{}", idle ? "all" : "busy", "[]");
  }

  /**
   * That passes the filters, shown or not.
   * @param {View} view
   */
  idleTime(view) {
    const weighed = this.#weighedBy(this.profile, view.metric);
    return this.hasIdle ? this.#idleWeights(weighed, this.#where(view), "idle", JSON.stringify(view.span)).total : 0;
  }

  /**
   * By row. The timeline shows what other threads did during a run, so that filter plays no part.
   * @param {View} view
   */
  rows({ where, idle }) {
    return this.#rows(JSON.stringify({ ...where, run: undefined }), idle);
  }

  /**
   * For the tables, in which recursion is never folded.
   * @param {View} view
   */
  slice(view) {
    return this.#slice(this.#shown(this.profile, this.profile.paths, view.frames), this.weights(view));
  }

  /** @param {View} view */
  tree(view) {
    return this.#tree(this.#treePaths(view), this.weights(view), view.invert);
  }

  /** @param {View} view */
  times(view) {
    return this.#times(this.slice(view));
  }

  /**
   * Of the selected method.
   * @param {View} view
   */
  inspection(view) {
    return this.#inspection(this.slice(view), view.method);
  }

  /** @param {View} view */
  changes(view) {
    if (!this.profile.difference) return null;
    const drawsBase = view.where[SIDE] === "base";
    const where = JSON.stringify({ ...view.where, [SIDE]: drawsBase ? "head" : "base" });
    const other = this.#otherWeights(this.profile, where, "all", "[]");
    return this.#changes(this.#otherTree(this.#treePaths(view), other, view.invert), drawsBase);
  }

  /** @param {View} view */
  matched({ search }) {
    return search ? this.#matched(this.profile, search) : null;
  }

  /** @param {View} view */
  matchedTime(view) {
    const matched = this.matched(view);
    return matched && this.#matchedTime(this.slice(view), matched);
  }

  /**
   * The frames that the search finds, or those of the selected method.
   * @param {View} view
   * @param {"search" | "method"} of
   */
  hits(view, of) {
    const matched = this.matched(view);
    if (of === "search") return matched ? this.#searchHits(this.tree(view), matched) : [];
    return view.method ? this.#methodHits(this.tree(view), view.method, this.inspection(view).weights) : [];
  }
}
