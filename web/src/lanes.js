// What the timeline shows: which threads have lanes, their states column by column, and their runs.

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {{run: number, start: number, end: number, sampled: number}} Stretch a thread's time in one run
 *
 * @typedef {object} Lane
 * @property {"process" | "thread" | "others"} kind that of a process only heads those of its threads
 * @property {string} name
 * @property {number} id of the process or the thread
 * @property {number[]} threads
 * @property {Stretch[]} stretches
 */

const FEW_LANES = 8;
const MOST_LANES = 64;
const MOST_LANES_ON_REQUEST = 1000;
const QUIET_SHARE = 0.03; // of the longest time that a thread has

/**
 * Each thread's selected time, the part of it on a CPU, and its runs that have any.
 * @param {Profile} profile
 * @param {Uint8Array} selected by row
 */
function surveyThreads({ events, rows, threads, states }, selected) {
  const isWaiting = states.map((name) => ["io", "sleep", "lock", "stopped"].includes(name));
  let i = 0;
  return threads.map((thread, id) => {
    /** @type {Stretch[]} */
    const stretches = [];
    let [time, busy] = [0, 0];
    let last;
    for (const end = i + thread.events; i < end; i++) {
      const weight = selected[events.row[i]] * events.weight[i];
      time += weight;
      if (!isWaiting[rows.state[events.row[i]]]) busy += weight;
      if (!events.run[i]) continue;
      if (last?.run !== events.run[i]) {
        stretches.push((last = { run: events.run[i], start: events.start[i], end: 0, sampled: 0 }));
      }
      last.end = Math.max(last.end, events.start[i] + events.weight[i]);
      last.sampled += weight;
    }
    return { ...thread, id, time, busy, stretches: stretches.filter(({ sampled }) => sampled) };
  });
}

/**
 * Waiting counts like any other time. Among many threads, those with next to none share a lane.
 * @param {Profile} profile
 * @param {Uint8Array} selected by row
 * @param {boolean} forAll
 * @returns {Lane[]}
 */
export function chooseLanes(profile, selected, forAll) {
  const active = surveyThreads(profile, selected).filter(({ time }) => time);
  const longest = active.reduce((most, { time }) => Math.max(most, time), 0);
  const matters = (/** @type {(typeof active)[number]} */ { time, stretches }) =>
    forAll || active.length <= FEW_LANES || stretches.length > 0 || time >= QUIET_SHARE * longest;
  active.sort((a, b) => Number(matters(b)) - Number(matters(a)) || b.busy - a.busy || b.time - a.time);
  const own = Math.min(forAll ? MOST_LANES_ON_REQUEST : MOST_LANES, active.filter(matters).length);
  const others = active.length > own + 1 ? active.splice(own) : [];
  active.sort((a, b) => a.process - b.process || a.name.localeCompare(b.name, "en", { numeric: true }));

  const hasSeveralProcesses = profile.threads.some(({ process }) => process !== profile.threads[0].process);
  /** @type {Lane[]} */
  const lanes = [];
  active.forEach(({ id, name, process, stretches }, index) => {
    if (hasSeveralProcesses && process !== active[index - 1]?.process) {
      lanes.push({ kind: "process", name: profile.processes[process], id: process, threads: [], stretches: [] });
    }
    lanes.push({ kind: "thread", name, id, threads: [id], stretches });
  });
  const threads = others.map(({ id }) => id);
  if (others.length)
    lanes.push({ kind: "others", name: `${others.length} other threads`, id: 0, threads, stretches: [] });
  return lanes;
}

/**
 * For each lane, pixel and state: the share of the pixel's time.
 * @param {Profile} profile
 * @param {Uint8Array} selected by row
 * @param {Lane[]} lanes
 * @param {number} from
 * @param {number} to
 * @param {number} width
 */
export function fillColumns({ events, rows, states }, selected, lanes, from, to, width) {
  const byLane = lanes.map(({ threads }) => new Float32Array(threads.length && width * states.length));
  /** @type {Float32Array[]} */
  const byThread = [];
  lanes.forEach(({ threads }, lane) => threads.forEach((thread) => (byThread[thread] = byLane[lane])));
  const scale = width / (to - from);
  const seen = new Uint8Array(states.length);
  for (let i = 0; i < events.row.length; i++) {
    const row = events.row[i];
    const left = Math.max(0, (events.start[i] - from) * scale);
    const right = Math.min(width, (events.start[i] + events.weight[i] - from) * scale);
    if (!selected[row] || left >= right) continue;
    const columns = byThread[rows.thread[row]];
    seen[rows.state[row]] = 1;
    for (let x = Math.floor(left); x < right; x++) {
      columns[x * states.length + rows.state[row]] += Math.min(right, x + 1) - Math.max(left, x);
    }
  }
  return { byLane, states: states.filter((_, state) => seen[state]) };
}
