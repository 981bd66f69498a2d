// What the page says of the whole recording: its title, its total, a verdict, and the filters that it was made with.
import { changeLegend } from "./change.js";
import { byId, element, showLegend } from "./dom.js";
import { formatColour, formatCount, formatNoun, formatPercent } from "./format.js";
import { formatValue } from "./model.js";

/** @param {import("./data.js").Difference} difference */
function differenceRemarks({ verdict, verdictName, longerWait, adjustment, headScale, filters }) {
  const scaled =
    `In the graph and the tables of methods and work, the head's times are scaled by ${headScale.toPrecision(3)} ` +
    "to take out the machine's speed. They are not as measured.";
  return [
    [verdictName, verdict],
    ["warning", longerWait && `Warning: ${longerWait}`],
    ["", adjustment],
    ["", headScale === 1 ? null : scaled],
    ["", filters && `Filtered: ${filters}`],
  ];
}

/** @param {import("./data.js").Profile} profile */
export function showRecording({ title, facts, counters, lost, notes, categories, difference, metric, filters }) {
  // A version manager's folder would fill the line.
  const subject = difference ? title : title.replace(/^\/\S*\/(?=\S)/, "");
  document.title = `${subject} - rbpf`;
  Object.assign(byId("title"), { textContent: subject, title });
  byId("fact-list").append(
    ...[...facts, ...counters].flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
  );
  const warnings = [lost && `${formatCount(lost)} lost`, notes && formatNoun(notes, "note")].filter(Boolean);
  if (warnings.length) {
    Object.assign(byId("show-facts"), { className: "warning", textContent: `Recording: ${warnings.join(", ")}` });
  }
  const remarks = difference ? differenceRemarks(difference) : [["", filters && `Filtered: ${filters}`]];
  byId("remarks").append(
    ...remarks.flatMap(([kind, text]) => (text ? [element("p", { className: kind ?? "" }, text)] : [])),
  );
  const legend = difference ? changeLegend(metric) : categories;
  showLegend(
    "legend",
    legend.map(({ name, colour }) => ({ name, colour: formatColour(colour) })),
  );
}

/**
 * @param {import("./derived.js").Derived} derived
 * @param {import("./state.js").View} view
 */
export function describeTotal(derived, view) {
  if (derived.profile.difference) return derived.profile.difference.totals;
  const weights = derived.weights(view);
  const { profile, total, samples } = weights;
  const { words } = profile.metric;
  const whole = derived.whole(view).total;
  const count = words === null ? "counts" : `${words} in ${formatNoun(samples, "sample")}`.trimStart();
  const part = total < whole ? `, ${formatPercent(total, whole)} of the profile` : "";
  const amount = `${formatValue(weights, total)} ${count}${part}`;
  const idleTime = derived.idleTime(view);
  const idle = formatValue(weights, idleTime);
  if (!idleTime) return amount;
  if (view.idle) return `${amount}; ${idle} of it idle`;
  if (total) return `${amount}; ${idle} idle not shown`;
  return `All ${idle} were idle: the threads only waited for work. The Idle button shows them`;
}
