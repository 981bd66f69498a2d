// The sums behind the page. A slice is the profile as the filters and the choice of frames leave it.
import { SITE_JIT } from "./data.js";
import { formatBytes, formatCount, formatDuration } from "./format.js";

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {import("./data.js").Paths} Paths
 * @typedef {ReturnType<typeof weighPaths> & Paths & {profile: Profile}} Slice
 * @typedef {{self: number, total: number, jit: boolean}} LineTime
 */

/**
 * A sample that crosses an end of the span counts by the part that lies inside.
 * @param {Profile} profile
 * @param {Uint8Array} selected by row
 * @param {Uint8Array | null} inRun by run, if only one counts
 * @param {number[]} span from and to, or empty
 */
export function weighPaths({ events, rows, paths }, selected, inRun, span) {
  const [from = -Infinity, to = Infinity] = span;
  const weights = new Float64Array(paths.starts.length - 1);
  const rowWeights = new Float64Array(selected.length);
  let [total, samples] = [0, 0];
  for (let i = 0; i < events.row.length; i++) {
    const row = events.row[i];
    const start = events.start[i];
    const weight = events.weight[i];
    if (!selected[row] || start >= to || start + weight < from || (inRun && !inRun[events.run[i]])) continue;
    const whole = start >= from && start + weight <= to;
    const part = whole ? 1 : (Math.min(start + weight, to) - Math.max(start, from)) / weight;
    rowWeights[row] += part * weight;
    samples += part * events.count[i];
  }
  rowWeights.forEach((weight, row) => {
    weights[rows.path[row]] += weight;
    total += weight;
  });
  return { weights, rowWeights, total, samples };
}

/**
 * @param {{profile: Profile}} slice
 * @param {number} value
 */
export function formatValue({ profile }, value) {
  if (profile.metric.unit === "bytes") return formatBytes(value);
  return profile.metric.unit === "nanoseconds" ? formatDuration(value) : formatCount(value);
}

/**
 * @param {Slice} slice
 * @param {(first: number, end: number, weight: number, path: number) => void} visit gets each path's steps
 */
export function eachPath({ weights, starts }, visit) {
  for (let path = 0; path < weights.length; path++) {
    if (weights[path]) visit(starts[path], starts[path + 1], weights[path], path);
  }
}

/**
 * The first step from `step` on whose site is wanted, or else `end`.
 * @param {Uint32Array} steps
 * @param {number} step
 * @param {number} end
 * @param {Uint8Array} wanted by site
 */
export function findStep(steps, step, end, wanted) {
  while (step < end && wanted[steps[step]] === 0) step++;
  return step;
}

/**
 * As in the text report, a Ruby method's self time includes the native code that it called, and a
 * native function has its own besides.
 * @param {Slice} slice
 */
export function timeMethods(slice) {
  const {
    steps,
    profile: { methods, sites },
  } = slice;
  const methodOf = sites.method;
  const [self, total] = [0, 1].map(() => new Float64Array(methods.length));
  const isRuby = methods.map(({ native, kind }) => !native && kind !== "added");
  const countedFor = new Int32Array(methods.length).fill(-1);
  eachPath(slice, (first, end, weight) => {
    for (let step = first; step < end; step++) {
      const method = methodOf[steps[step]];
      if (countedFor[method] !== first) total[method] += weight;
      countedFor[method] = first;
    }
    let step = end - 1;
    if (methods[methodOf[steps[step]]].native) self[methodOf[steps[step]]] += weight;
    while (step >= first && !isRuby[methodOf[steps[step]]]) step--;
    const owner = methodOf[step < first ? sites.noRuby : steps[step]];
    self[owner] += weight;
    if (countedFor[owner] !== first) total[owner] += weight;
  });
  return { self, total };
}

/**
 * @template Key
 * @param {Map<Key, number>} sums
 * @param {Key} key
 * @param {number} weight
 */
export function addTo(sums, key, weight) {
  sums.set(key, (sums.get(key) ?? 0) + weight);
}

/**
 * A method's callers, callees and lines. A sample counts once for each neighbour of any call of
 * the method, however it recurs. A line's self time includes the C methods that it called. If the
 * method has a listing, the lines are those of all that share it. `weights` are of the paths with those lines.
 * @param {Slice} slice
 * @param {number} subject
 */
export function inspectMethod(slice, subject) {
  const {
    steps,
    profile: { methods, sites },
  } = slice;
  const methodOf = sites.method;
  /** @type {Map<number, number>[]} */
  const [callers, callees] = [new Map(), new Map()];
  /** @type {Map<number, LineTime & {countedFor: number}>} */
  const lines = new Map();
  const { listing } = methods[subject];
  const wanted = Uint8Array.from(methodOf, (method) =>
    Number(method === subject || (listing !== undefined && methods[method].listing === listing)),
  );
  const [addCaller, addCallee] = [callers, callees].map((sums) => {
    const countedFor = new Int32Array(methods.length).fill(-1);
    return (/** @type {number} */ step, /** @type {number} */ first, /** @type {number} */ weight) => {
      const method = methodOf[steps[step]];
      if (countedFor[method] !== first) addTo(sums, method, weight);
      countedFor[method] = first;
    };
  });
  const weights = new Float64Array(slice.weights.length);
  eachPath(slice, (first, end, weight, path) => {
    let innermost = first;
    let line;
    for (let step = findStep(steps, first, end, wanted); step < end; step = findStep(steps, step + 1, end, wanted)) {
      innermost = step;
      if (methodOf[steps[step]] === subject) {
        let caller = step - 1;
        while (caller >= first && !methods[subject].native && methods[methodOf[steps[caller]]].native) caller--;
        if (caller >= first) addCaller(caller, first, weight);
        if (step + 1 < end) addCallee(step + 1, first, weight);
      }
      line = lines.get(sites.line[steps[step]]) ?? { self: 0, total: 0, jit: false, countedFor: -1 };
      lines.set(sites.line[steps[step]], line);
      if (line.countedFor !== first) line.total += weight;
      line.countedFor = first;
      line.jit ||= Boolean(sites.flags[steps[step]] & SITE_JIT);
    }
    if (!line) return;
    weights[path] = weight;
    let last = end - 1;
    while (last > innermost && methods[methodOf[steps[last]]].kind !== "ruby") last--;
    if (last === innermost) line.self += weight;
  });
  return { callers, callees, lines, weights };
}
