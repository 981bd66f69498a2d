// Numbers as the text reports write them.

/** @param {number} count */
export function formatCount(count) {
  return Math.round(count).toLocaleString("en-US");
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  let unit = 0;
  for (; bytes >= 999.5; bytes /= 1024) unit++;
  return `${Number(bytes.toPrecision(3))} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][unit]}`;
}

/** @param {number} ns */
export function formatDuration(ns) {
  if (ns === 0) return "0 s";
  if (ns < 999.5e3) return `${(ns / 1e3).toPrecision(3)} µs`;
  if (ns < 999.5e6) return `${(ns / 1e6).toPrecision(3)} ms`;
  if (ns < 120e9) return `${(ns / 1e9).toPrecision(3)} s`;
  const hours = ns >= 3599.5e9;
  const small = Math.round(ns / (hours ? 60e9 : 1e9));
  return `${Math.floor(small / 60)}${hours ? "h" : "m"} ${String(small % 60).padStart(2, "0")}${hours ? "m" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatPercent(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** @param {number} colour as 0xRRGGBB */
export function formatColour(colour) {
  return `#${colour.toString(16).padStart(6, "0")}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatNoun(count, noun) {
  return `${formatCount(count)} ${noun}${Math.round(count) === 1 ? "" : "s"}`;
}
