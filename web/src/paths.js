// The stacks as they are shown: without some kinds of frames, and with recursion folded.
import { SITE_DISPATCH } from "./data.js";

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {import("./data.js").Paths} Paths
 */

// When a frame is sought under other settings, so many of its heaviest stacks decide where it is.
const STACKS_COMPARED = 200;

/**
 * The paths without the frames that `frames` hides.
 * @param {Profile} profile
 * @param {Paths} paths
 * @param {string} frames
 * @returns {Paths}
 */
export function hideFrames({ sites, methods }, paths, frames) {
  const hidden = Uint8Array.from(sites.method, (method, site) => {
    const dispatch = (sites.flags[site] & SITE_DISPATCH) !== 0;
    return Number(frames !== "all" && (dispatch || (frames === "ruby" && methods[method].native)));
  });
  if (!hidden.includes(1)) return paths;
  const starts = new Uint32Array(paths.starts.length);
  const steps = new Uint32Array(paths.steps.length);
  let count = 0;
  for (let path = 0; path + 1 < starts.length; path++) {
    for (let step = paths.starts[path]; step < paths.starts[path + 1]; step++) {
      if (!hidden[paths.steps[step]]) steps[count++] = paths.steps[step];
    }
    if (count === starts[path]) steps[count++] = sites.noRuby;
    starts[path + 1] = count;
  }
  return { starts, steps };
}

/**
 * A call of a method that is on the stack already goes back to that frame, unless a method between
 * the two is nowhere above. So every method stays, with its total, and every call that is drawn was made.
 * @param {Profile} profile
 * @param {Paths} paths
 * @returns {Paths}
 */
export function foldRecursion({ sites, methods }, paths) {
  const methodOf = sites.method;
  const starts = new Uint32Array(paths.starts.length);
  const steps = new Uint32Array(paths.steps.length);
  const recurs = new Uint8Array(paths.steps.length);
  const latest = new Int32Array(methods.length).fill(-1); // by method: its last step so far
  /** @type {number[]} by depth: the step before that has the same method */
  const earlier = [];
  let count = 0;
  for (let path = 0; path + 1 < starts.length; path++) {
    const first = count;
    let lastNew = first;
    for (let step = paths.starts[path], end = paths.starts[path + 1]; step < end; step++) {
      const site = paths.steps[step];
      const outer = latest[methodOf[site]];
      if (outer >= lastNew) {
        for (; count > outer + 1; recurs[count] = 0) latest[methodOf[steps[--count]]] = earlier[count - first];
        recurs[outer] = 1;
        continue;
      }
      if (outer < first) lastNew = count;
      earlier[count - first] = outer;
      latest[methodOf[site]] = count;
      steps[count++] = site;
    }
    starts[path + 1] = count;
  }
  return { starts, steps, recurs };
}

/**
 * The steps of a whole stack, from the tree's root as far as the frame that `lineage` leads to.
 * @param {import("./tree.js").CallTree} tree
 * @param {number} path
 * @param {number[]} lineage
 */
function stepsThrough({ slice: { profile }, inverted }, path, lineage) {
  const steps = profile.paths.steps.slice(profile.paths.starts[path], profile.paths.starts[path + 1]);
  if (inverted) steps.reverse();
  let length = 0;
  for (let found = 0; found < lineage.length && length < steps.length; length++) {
    if (profile.sites.method[steps[length]] === lineage[found]) found++;
  }
  return inverted ? steps.slice(0, length).reverse() : steps.slice(0, length);
}

/**
 * Where a frame is under other settings. If they hide it, that is its nearest caller; if they split
 * it, its widest part.
 * @param {import("./tree.js").CallTree} tree
 * @param {number[]} lineage the methods that lead to it in `tree`
 * @param {{frames: string, recursion: boolean}} settings
 * @returns {number[]}
 */
export function carryLineage(tree, lineage, { frames, recursion }) {
  if (!lineage.length) return [];
  const { profile, weights } = tree.slice;
  const { first, end, depth } = tree.find(lineage);
  const heaviest = [...tree.order.subarray(first, end)].sort((a, b) => weights[b] - weights[a]);
  const stacks = heaviest.slice(0, STACKS_COMPARED).map((path) => stepsThrough(tree, path, lineage.slice(0, depth)));
  const starts = new Uint32Array(stacks.length + 1);
  stacks.forEach(({ length }, i) => (starts[i + 1] = starts[i] + length));
  const shown = hideFrames(profile, { starts, steps: Uint32Array.from(stacks.flatMap((one) => [...one])) }, frames);
  const carried = recursion ? foldRecursion(profile, shown) : shown;

  /** @type {Map<string, {methods: number[], total: number}>} */
  const places = new Map();
  stacks.forEach((_, i) => {
    const steps = carried.steps.subarray(carried.starts[i], carried.starts[i + 1]);
    const methods = Array.from(steps, (site) => profile.sites.method[site]);
    if (tree.inverted) methods.reverse();
    const key = methods.join();
    places.set(key, { methods, total: (places.get(key)?.total ?? 0) + weights[heaviest[i]] });
  });
  return depth ? ([...places.values()].sort((a, b) => b.total - a.total)[0]?.methods ?? []) : [];
}
