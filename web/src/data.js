// Reads the profile that user/export/html.c and html_numbers.c put into the page.
import { byId } from "./dom.js";

/**
 * @typedef {object} Method
 * @property {string} name
 * @property {string} kind a frame's, or "added" for the marker of a state or a group
 * @property {string | null} place
 * @property {string | null} owner
 * @property {number | null} line where it begins
 * @property {boolean} goesByLine only its line tells it from others of its name and place, as for a block
 * @property {number} category
 * @property {number} colour
 * @property {boolean} native
 * @property {number} [listing] its index in `listings`, which a method shares with its blocks
 *
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} title
 * @property {string | null} words what follows an amount; null if it is a mere count of samples
 * @property {string} unit of weights: nanoseconds, bytes or count
 * @property {boolean} hasEvents it is the one that the page was made for; the others have only sums by row
 *
 * @typedef {object} Listing
 * @property {string[]} remarks
 * @property {[number, number, string | null][]} lines each one's number in the profile, its number now, and its text
 *
 * @typedef {import("./sheet.js").Block} Block
 * @typedef {object} Difference
 * @property {string} totals
 * @property {string} verdict
 * @property {string} verdictName pass, regression or inconclusive
 * @property {string | null} longerWait
 * @property {string | null} adjustment of the head's total
 * @property {string | null} filters
 * @property {number} headScale what the head's times have been multiplied by
 * @property {Block[]} changes the methods that changed
 * @property {Block[]} summary all that the text says
 *
 * @typedef {object} Head
 * @property {string} title
 * @property {Difference | null} difference
 * @property {Block[]} [overview] on any page but that of a difference
 * @property {boolean} [opensOnOverview]
 * @property {Listing[]} [listings] only if the source was asked for
 * @property {import("./clock.js").Clock | null} clock
 * @property {string | null} filters those that the page was made with
 * @property {string} frames
 * @property {boolean} fold
 * @property {boolean} idle whether it opens with the idle time shown
 * @property {boolean} timed each sample has a start, and its weight is how long it lasted
 * @property {Metric[]} metrics
 * @property {number} lost
 * @property {number} notes
 * @property {[string, string][]} facts
 * @property {[string, string][]} counters
 * @property {string[]} states
 * @property {string[]} workKeys those of a context: endpoint, job and so on
 * @property {{name: string, colour: number}[]} categories
 * @property {Method[]} methods
 * @property {string[]} processes
 * @property {{name: string, process: number, tid: number, events: number}[]} threads
 * @property {string[]} lineTexts what the rows have for `line`, `calling` and `at`
 * @property {{previous: number, key: string, value: string}[]} labels each with those before it
 *
 * @typedef {{starts: Uint32Array, steps: Uint32Array, recurs?: Uint8Array}} Paths
 *   Path N is the sites from steps[starts[N]], its root, up to steps[starts[N + 1]].
 *   `recurs` marks the steps that further calls were folded into.
 * @typedef {() => number} NextNumber
 * @typedef {Awaited<ReturnType<typeof loadProfile>>} Profile
 */

export const SITE_JIT = 1;
export const SITE_DISPATCH = 2;

/** @param {string} base64 */
async function gunzip(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {Uint8Array} bytes */
function varints(bytes) {
  let position = 0;
  return () => {
    let byte = bytes[position++];
    let value = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = bytes[position++];
      value += (byte & 127) * scale;
    }
    return value;
  };
}

/**
 * Reads a count, and then that many records of `width` numbers, into one array for each field.
 * @param {NextNumber} next
 * @param {number} width
 */
function readColumns(next, width) {
  const count = next();
  const columns = Array.from({ length: width }, () => new Uint32Array(count));
  for (let i = 0; i < count; i++) for (const column of columns) column[i] = next();
  return columns;
}

/**
 * @param {NextNumber} next
 * @returns {Paths}
 */
function readPaths(next) {
  const starts = new Uint32Array(next() + 1);
  const steps = new Uint32Array(next());
  for (let path = 0; path + 1 < starts.length; path++) {
    const start = starts[path];
    const shared = next();
    const end = (starts[path + 1] = start + next());
    if (shared) steps.copyWithin(start, starts[path - 1], starts[path - 1] + shared);
    for (let step = start + shared; step < end; step++) steps[step] = next();
  }
  return { starts, steps };
}

/**
 * Run 0 stands for none. `work` is a label.
 * @param {NextNumber} next
 */
function readRuns(next) {
  const [high, low, parent, work] = readColumns(next, 4);
  return { identity: Float64Array.from(low, (half, run) => high[run] * 2 ** 32 + half), parent, work };
}

/** @param {number} zigzag */
function signed(zigzag) {
  return zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2;
}

/**
 * The samples, thread by thread and in order of time. Starts are in nanoseconds.
 * @param {NextNumber} next
 * @param {Head} head
 */
function readEvents(next, head) {
  const total = head.threads.reduce((sum, thread) => sum + thread.events, 0);
  const [row, run] = [0, 1].map(() => new Uint32Array(total));
  const [start, weight, count] = [0, 1, 2].map(() => new Float64Array(total));
  let [first, last, i] = [Infinity, 0, 0];
  for (const thread of head.threads) {
    let [time, length, within] = [0, 0, 0];
    for (const end = i + thread.events; i < end; i++) {
      row[i] = next();
      start[i] = time += next() * 1000;
      weight[i] = length += signed(next());
      count[i] = next();
      run[i] = within += signed(next());
      first = Math.min(first, time);
      last = Math.max(last, time + length);
    }
  }
  return { row, run, start, weight, count, first: Math.min(first, last), last };
}

/**
 * The sums of a metric, as one event for each row.
 * @param {NextNumber} next
 * @param {number} rows
 * @returns {ReturnType<typeof readEvents>}
 */
function readSums(next, rows) {
  const [start, weight, count] = [0, 1, 2].map(() => new Float64Array(rows));
  for (let i = 0; i < rows; i++) [weight[i], count[i]] = [next(), next()];
  const row = Uint32Array.from(start, (_, i) => i);
  return { row, run: new Uint32Array(rows), start, weight, count, first: 0, last: 0 };
}

/**
 * The profile as another of its metrics weighs it.
 * @param {Profile} profile
 * @param {string} name
 * @returns {Profile}
 */
export function withMetric(profile, name) {
  const index = profile.metrics.findIndex((metric) => metric.name === name);
  const metric = profile.metrics[index];
  return metric.hasEvents ? profile : { ...profile, metric, timed: false, events: profile.eventsByMetric[index] };
}

/**
 * Numbers the names that would otherwise be the same.
 * @param {string[]} names
 * @param {(index: number) => number} scopeOf only names in one scope are compared
 */
function distinct(names, scopeOf) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return names.map((name, index) => {
    const key = `${scopeOf(index)} ${name}`;
    const count = (seen.get(key) ?? 0) + 1;
    seen.set(key, count);
    return count > 1 ? `${name} (${count})` : name;
  });
}

/**
 * A pid can be that of several processes, as after an exec or in containers, and threads can share a name.
 * @param {Head} head
 */
function tellApart({ processes, threads }) {
  const names = distinct(
    threads.map(({ name }) => name),
    (thread) => threads[thread].process,
  );
  return {
    processes: distinct(processes, () => 0),
    threads: threads.map((thread, index) => ({ ...thread, name: names[index] })),
  };
}

export async function loadProfile() {
  /** @type {Head} */
  const head = JSON.parse(byId("profile-head").textContent ?? "");
  const next = varints(await gunzip(byId("profile-numbers").textContent ?? ""));
  const [method, line, flags] = readColumns(next, 3);
  const sites = { method, line: new Int32Array(line.buffer), flags, noRuby: next() };
  const paths = readPaths(next);
  const [path, thread, labels, work, state, idle, ownLine, calling, at] = readColumns(next, 9);
  const rows = { path, thread, labels, work, state, idle, line: ownLine, calling, at };
  const runs = readRuns(next);
  const events = readEvents(next, head);
  const eventsByMetric = head.metrics.map(({ hasEvents }) => (hasEvents ? events : readSums(next, path.length)));
  const metric = head.metrics[eventsByMetric.indexOf(events)];
  return { ...head, ...tellApart(head), sites, paths, rows, runs, metric, events, eventsByMetric };
}
