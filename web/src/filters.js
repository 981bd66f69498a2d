// Which samples the filters leave.

/** @typedef {import("./data.js").Profile} Profile */

/**
 * @param {Profile} profile
 * @param {string} key
 */
export function isFilterKey({ workKeys }, key) {
  return /^(process|thread|state|run|line|calling|at)$|^label\./.test(key) || workKeys.includes(key);
}

/**
 * A row's value for a filter's key: process, thread, state, line, calling, at, a key of the context, or label.KEY.
 * It is "" if it has none.
 * @param {Profile} profile
 * @param {string} key
 * @returns {(row: number) => string}
 */
export function valueOfRow({ rows, threads, states, labels, lineTexts }, key) {
  if (key === "process") return (row) => String(threads[rows.thread[row]].process);
  if (key === "thread") return (row) => String(rows.thread[row]);
  if (key === "state") return (row) => states[rows.state[row]];
  if (key === "line" || key === "calling" || key === "at") return (row) => lineTexts[rows[key][row]];
  /** @type {string[]} */
  const values = [];
  const name = key.replace(/^label\./, "");
  for (const label of labels) values.push(label.key === name ? label.value : (values[label.previous] ?? ""));
  const sets = name === key ? rows.work : rows.labels;
  return (row) => values[sets[row]];
}

/**
 * A row has samples of many runs, so it leaves the filter on `run` to selectRuns().
 * @param {Profile} profile
 * @param {Record<string, string>} where
 * @param {"all" | "busy" | "idle"} which
 */
export function selectRows(profile, where, which) {
  const selected = new Uint8Array(profile.rows.idle.length).fill(1);
  if (which !== "all") profile.rows.idle.forEach((idle, row) => (selected[row] = which === "idle" ? idle : 1 - idle));
  for (const [key, wanted] of Object.entries(where)) {
    if (key === "run") continue;
    const valueOf = valueOfRow(profile, key);
    for (let row = 0; row < selected.length; row++) if (valueOf(row) !== wanted) selected[row] = 0;
  }
  return selected;
}

/**
 * What `--where run=` takes.
 * @param {Profile} profile
 * @param {number} run
 */
export function runId({ runs }, run) {
  return runs.identity[run].toString(16).padStart(12, "0");
}

/**
 * Marks the run that has an id, and those within it.
 * @param {Profile} profile
 * @param {string} id
 */
export function selectRuns({ runs }, id) {
  const identity = parseInt(id, 16);
  const selected = new Uint8Array(runs.parent.length);
  for (let run = 1; run < selected.length; run++) {
    selected[run] = Number(runs.identity[run] === identity) | selected[runs.parent[run]];
  }
  return selected;
}

/**
 * A filter's value in words.
 * @param {Profile} profile
 * @param {string} key
 * @param {string} value
 */
export function describeFilter(profile, key, value) {
  const { processes, threads, runs, labels } = profile;
  if (key === "process") return processes[Number(value)] ?? value;
  const thread = key === "thread" && threads[Number(value)];
  if (thread) return `${thread.name} in ${processes[thread.process]}`;
  const run = key === "run" ? runs.identity.indexOf(parseInt(value, 16)) : 0;
  return run > 0 ? `${value}, ${labels[runs.work[run]].value}` : value || "(none)";
}
