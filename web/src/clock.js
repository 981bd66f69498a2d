// Times of day, in the zone in which the page was made. Other times are nanoseconds since the recording's start.
import { formatDuration } from "./format.js";

/** @typedef {{seconds: number, ns: number, zoneMinutes: number}} Clock the recording's start, in Unix time */

const MILLISECOND = 1e6;
const DAY_SECONDS = 86400;
const TICK_SECONDS = [
  ...[0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((minutes) => 60 * minutes),
  ...[1, 2, 3, 6, 12, 24].map((hours) => 3600 * hours),
];
const TICK_PIXELS = 105;

/**
 * Such as "2025-03-01 14:00:01.250".
 * @param {Clock} clock
 * @param {number} time
 */
function localTime({ seconds, ns, zoneMinutes }, time) {
  const date = new Date(1000 * (seconds + 60 * zoneMinutes) + Math.floor((ns + time) / MILLISECOND));
  return date.toISOString().slice(0, -1).replace("T", " ");
}

/** @param {Clock} clock */
function zoneOffset({ zoneMinutes }) {
  const minutes = Math.abs(Math.round(zoneMinutes));
  const digits = [Math.floor(minutes / 60), minutes % 60].map((part) => String(part).padStart(2, "0"));
  return minutes ? `${zoneMinutes < 0 ? "-" : "+"}${digits.join(":")}` : "";
}

/**
 * @param {Clock | null} clock
 * @param {number} time
 */
export function formatTime(clock, time) {
  return clock ? localTime(clock, time).slice(11) : formatDuration(time);
}

/**
 * @param {Clock} clock
 * @param {number} time
 */
export function formatDay(clock, time) {
  return `${localTime(clock, time).slice(0, 10)}, UTC${zoneOffset(clock)}`;
}

/**
 * The flags of `rbpf report` that select a span.
 * @param {Clock} clock
 * @param {number[]} span
 */
export function spanFlags(clock, span) {
  const [since, until] = span.map((time) => `'${localTime(clock, time)}${zoneOffset(clock) || "Z"}'`);
  return `--since ${since} --until ${until}`;
}

/**
 * A span whose ends are whole milliseconds on the clock, so that its flags select just the same.
 * @param {Clock | null} clock
 * @param {number} from
 * @param {number} to
 */
export function snapSpan(clock, from, to) {
  const ns = clock?.ns ?? 0;
  const [start, end] = [from, to].map((time) => Math.round((ns + time) / MILLISECOND) * MILLISECOND - ns);
  return [Math.max(0, start), Math.max(end, start + MILLISECOND)];
}

/**
 * Round times for an axis, each with room for its label.
 * @param {Clock | null} clock
 * @param {number[]} range from and to
 * @param {number} width in pixels
 */
export function axisTicks(clock, [from, to], width) {
  const least = (TICK_PIXELS * (to - from)) / width / 1e9;
  const seconds = TICK_SECONDS.find((step) => step >= least) ?? Math.ceil(least / DAY_SECONDS) * DAY_SECONDS;
  const step = Math.round(seconds * 1e9);
  const sinceMidnight = clock ? ((clock.seconds + 60 * clock.zoneMinutes) % DAY_SECONDS) * 1e9 + clock.ns : 0;
  const [start, end] = seconds >= 3600 ? [5, 16] : [11, seconds >= 1 ? 19 : seconds >= 0.1 ? 21 : 23];
  const ticks = [];
  let time = Math.ceil((from + sinceMidnight) / step) * step - sinceMidnight;
  for (; time < to - 0.7 * least * 1e9; time += step) {
    ticks.push({ time, label: clock ? localTime(clock, time).slice(start, end) : formatDuration(time) });
  }
  return ticks;
}
