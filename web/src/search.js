// Which methods a search finds, and where in the graph a method's frames are.
import { eachPath, findStep } from "./model.js";
import { extendKey } from "./tree.js";

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {import("./model.js").Slice} Slice
 * @typedef {{key: number, total: number, step: number, depth: number}} Hit
 *   A frame of the graph. `step` is where one of its paths leaves the root, and `key` is that of its lineage.
 */

/**
 * Which methods a search finds: by part of a name or a path, or else as a regular expression.
 * It minds case only if the search has a capital letter.
 * @param {Profile} profile
 * @param {string} search
 */
export function matchMethods({ methods }, search) {
  const flags = search === search.toLowerCase() ? "i" : "";
  const matching = (/** @type {RegExp} */ pattern) =>
    Uint8Array.from(methods, ({ name, place }) =>
      Number(pattern.test(name) || (place !== null && pattern.test(place))),
    );
  const literal = matching(new RegExp(search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), flags));
  if (literal.includes(1)) return literal;
  try {
    return matching(new RegExp(search, flags));
  } catch {
    return literal; // Half typed.
  }
}

/**
 * The time with a matched method anywhere on the stack.
 * @param {Slice} slice
 * @param {Uint8Array} matched
 */
export function timeMatched(slice, matched) {
  const {
    steps,
    profile: { sites },
  } = slice;
  const hits = Uint8Array.from(sites.method, (method) => matched[method]);
  let sum = 0;
  eachPath(slice, (first, end, weight) => {
    if (findStep(steps, first, end, hits) < end) sum += weight;
  });
  return sum;
}

/**
 * The last step before `end` whose site is wanted, or else the one before `first`.
 * @param {Uint32Array} steps
 * @param {number} first
 * @param {number} end
 * @param {Uint8Array} wanted by site
 */
function findLastStep(steps, first, end, wanted) {
  let step = end - 1;
  while (step >= first && wanted[steps[step]] === 0) step--;
  return step;
}

/**
 * The frames of the matched methods, widest first, but for those that lie under another. It makes no
 * nodes, since the way to them all may be most of the tree.
 * @param {{slice: Slice, inverted: boolean}} tree
 * @param {Uint8Array} matched by method
 * @returns {Hit[]}
 */
export function findHits({ slice, inverted }, matched) {
  const { steps } = slice;
  const methodOf = slice.profile.sites.method;
  const wanted = Uint8Array.from(methodOf, (method) => matched[method]);
  const direction = inverted ? -1 : 1;
  /** @type {Map<number, Hit>} */
  const hits = new Map();
  let last = { key: 0, total: 0, step: 0, depth: 0 };
  eachPath(slice, (first, end, weight) => {
    const step = inverted ? end - 1 : first;
    const found = inverted ? findLastStep(steps, first, end, wanted) : findStep(steps, first, end, wanted);
    if (found < first || found >= end) return;
    const depth = Math.abs(found - step) + 1;
    // Paths are sorted, so most lead to the same frame as the one before.
    const [own, other] = inverted ? [found, last.step - depth + 1] : [first, last.step];
    let same = 0;
    if (depth === last.depth) while (same < depth && steps[own + same] === steps[other + same]) same++;
    if (same < depth) {
      let key = 0;
      for (let i = 0; i < depth; i++) key = extendKey(key, methodOf[steps[step + direction * i]]);
      last = hits.get(key) ?? { key, total: 0, step, depth };
      last.step = step;
      hits.set(key, last);
    }
    last.total += weight;
  });
  return [...hits.values()].sort((a, b) => b.total - a.total);
}

/**
 * The methods from the root to a hit.
 * @param {import("./tree.js").CallTree} tree
 * @param {Hit} hit
 */
export function lineageOfHit({ slice, inverted }, { step, depth }) {
  return Array.from(
    { length: depth },
    (_, i) => slice.profile.sites.method[slice.steps[inverted ? step - i : step + i]],
  );
}

/**
 * The method that a row of `rbpf diff` is about. That counts its blocks, which may be all that was sampled.
 * @param {Profile} profile
 * @param {string} wanted
 * @param {string} place
 */
export function methodNamed({ methods }, wanted, place) {
  const file = (/** @type {string | null} */ path) => path?.slice(path.lastIndexOf("/") + 1) ?? "";
  const fit = methods.map(({ name, place: own }) => {
    const byName = name === wanted ? 2 : Number(name.endsWith(` in ${wanted}`));
    return byName && byName + 2 * Number(file(own) === file(place));
  });
  return fit.reduce((best, score, method) => (score > fit[best] ? method : best), 0);
}
