// Draws the timeline. A column is as high as the share of its time that was sampled, and runs lie above.
import { axisTicks, formatDay } from "./clock.js";
import { fitText, freshContext, themeColour } from "./dom.js";

/**
 * @typedef {import("./lanes.js").Lane} Lane
 *
 * @typedef {object} Picture
 * @property {import("./data.js").Profile} profile
 * @property {Lane[]} lanes
 * @property {Float32Array[]} columns by lane
 * @property {number[]} tops by lane, and then the bottom of the last
 * @property {number[]} range
 * @property {number} gutter the width of the names
 * @property {number} width of the rest
 * @property {Uint8Array | null} inRun by run, if one is selected
 */

export const AXIS_HEIGHT = 18;
export const RUN_HEIGHT = 14;
const LANE_HEIGHT = 16;
const LANE_WITH_RUNS_HEIGHT = 25;

/** @type {Record<string, string>} */
export const STATE_COLOURS = {
  running: "#3f9b57",
  nogvl: "#a5d66f",
  gc_mark: "#e5484d",
  gc_sweep: "#f59a9c",
  gc_compact: "#a3262a",
  gvl_wait: "#f5a623",
  io: "#4c9be8",
  sleep: "#aab2bd",
  lock: "#a782de",
  cpu_wait: "#a9805b",
  stopped: "#6b6b6b",
};

/** @param {Lane[]} lanes */
export function laneTops(lanes) {
  let top = 0;
  return [0, ...lanes.map(({ stretches }) => (top += stretches.length ? LANE_WITH_RUNS_HEIGHT : LANE_HEIGHT))];
}

/**
 * @param {Picture} picture
 * @param {number} time
 */
function xOfTime({ range: [from, to], gutter, width }, time) {
  return gutter + width * Math.max(0, Math.min(1, (time - from) / (to - from)));
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Picture} picture
 */
export function paintAxis(canvas, picture) {
  const { profile, range, gutter, width } = picture;
  const context = freshContext(canvas, AXIS_HEIGHT);
  context.fillStyle = themeColour("faint");
  if (profile.clock) context.fillText(formatDay(profile.clock, range[0]), 10, AXIS_HEIGHT / 2, gutter - 16);
  for (const { time, label } of axisTicks(profile.clock, range, width)) {
    context.fillRect(Math.round(xOfTime(picture, time)), 3, 1, AXIS_HEIGHT - 3);
    context.fillText(label, xOfTime(picture, time) + 4, AXIS_HEIGHT / 2);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Picture} picture
 * @param {Float32Array} columns
 * @param {number} top
 * @param {number} room
 */
function paintStates(context, { profile: { states }, gutter, width }, columns, top, room) {
  const sums = new Float32Array(width);
  columns.forEach((share, i) => (sums[Math.floor(i / states.length)] += share));
  const bottoms = new Float32Array(width).fill(top + room);
  states.forEach((name, state) => {
    context.fillStyle = STATE_COLOURS[name];
    for (let x = 0; x < width; x++) {
      const share = columns[x * states.length + state];
      if (!share) continue;
      // A nearly idle column still gets two pixels, and threads that share a lane do not overflow.
      const height = (share / sums[x]) * Math.max(2, Math.min(1, sums[x]) * room);
      context.fillRect(gutter + x, (bottoms[x] -= height), 1, height);
    }
  });
}

/**
 * The runs of one endpoint, job or test have one hue.
 * @param {string} name
 */
function runColour(name) {
  const hash = [...name].reduce((sofar, letter) => Math.imul(sofar ^ letter.charCodeAt(0), 0x9e3779b1) >>> 3, 0);
  return `hsl(${hash % 360} 55% 82%)`;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Picture} picture
 * @param {Lane} lane
 * @param {number} top
 */
function paintRuns(context, picture, { stretches }, top) {
  const { profile, inRun } = picture;
  let painted = picture.gutter;
  context.font = "11px system-ui, sans-serif";
  context.strokeStyle = themeColour("accent");
  for (const { run, start, end } of stretches) {
    const [left, right] = [xOfTime(picture, start), xOfTime(picture, end)];
    if (right <= painted || right === left) continue;
    const name = profile.labels[profile.runs.work[run]].value ?? "";
    const width = Math.max(1, right - left - 1);
    painted = left + width;
    context.globalAlpha = inRun && !inRun[run] ? 0.55 : 1;
    context.fillStyle = runColour(name);
    context.fillRect(left, top, width, RUN_HEIGHT - 1);
    context.fillStyle = "#111";
    if (width > 28) context.fillText(fitText(context, name, width - 5), left + 3, top + RUN_HEIGHT / 2);
    context.lineWidth = 2;
    if (inRun?.[run]) context.strokeRect(left, top + 1, width, RUN_HEIGHT - 2);
  }
  context.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Picture} picture
 */
function paintNames(context, { lanes, tops, gutter, width }) {
  const indent = lanes[0]?.kind === "process" ? 20 : 10;
  context.fillStyle = themeColour("text");
  lanes.forEach(({ kind, name }, index) => {
    const left = kind === "thread" ? indent : 10;
    const room = (kind === "process" ? width : gutter) - left - 6;
    context.font = `${kind === "process" ? "600 " : ""}12px system-ui, sans-serif`;
    context.fillText(fitText(context, name, room), left, (tops[index] + tops[index + 1]) / 2);
  });
}

/**
 * Dims all but the span.
 * @param {CanvasRenderingContext2D} context
 * @param {Picture} picture
 * @param {number[]} span
 * @param {number} height
 */
function paintSpan(context, picture, span, height) {
  const { gutter, width } = picture;
  const [left, right] = span.map((time) => xOfTime(picture, time));
  context.globalAlpha = 0.7;
  context.fillStyle = themeColour("page");
  context.fillRect(gutter, 0, left - gutter, height);
  context.fillRect(right, 0, gutter + width - right, height);
  context.globalAlpha = context.lineWidth = 1;
  context.strokeStyle = themeColour("accent");
  context.strokeRect(left, 0.5, right - left, height - 1);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Picture} picture
 * @param {number[]} span
 */
export function paintLanes(canvas, picture, span) {
  const { lanes, columns, tops, gutter, width } = picture;
  const height = tops[lanes.length] + 2;
  const context = freshContext(canvas, height);
  const panel = themeColour("panel");
  lanes.forEach((lane, index) => {
    if (lane.kind === "process") return;
    const [top, bottom] = [tops[index], tops[index + 1] - 2];
    const belowRuns = top + (lane.stretches.length && RUN_HEIGHT);
    context.fillStyle = panel;
    context.fillRect(gutter, top, width, bottom - top);
    paintStates(context, picture, columns[index], belowRuns, bottom - belowRuns);
    paintRuns(context, picture, lane, top);
  });
  if (span.length) paintSpan(context, picture, span, height);
  paintNames(context, picture);
}
