// Memory over time: a chart of the resident size and one of the live objects, with a line for each process.
import { axisTicks, formatTime, snapSpan } from "./clock.js";
import { element, faint, freshContext, showTooltip, swatch, themeColour } from "./dom.js";
import { formatBytes, formatCount } from "./format.js";

/**
 * @typedef {{process: number, points: number[][]}} Course each point is a time, resident bytes and live objects
 * @typedef {{title: string, field: number, format: (value: number) => string}} Quantity
 */

const CHART_HEIGHT = 170;
const CHART_MARGIN = { left: 76, right: 10, top: 10, bottom: 22 };
const COURSE_COLOURS = ["#2f7ed8", "#e8833a", "#3f9b57", "#b56ad0", "#d64550", "#8a8f98"];

/** @type {Quantity[]} */
const QUANTITIES = [
  { title: "Resident size", field: 1, format: formatBytes },
  { title: "Live objects", field: 2, format: formatCount },
];

class MemoryChart {
  canvas = element("canvas", { role: "img" });

  /**
   * @param {import("./navigation.js").Navigation} navigation
   * @param {Course[]} courses
   * @param {Quantity} quantity
   */
  constructor(navigation, courses, quantity) {
    this.profile = navigation.profile;
    this.quantity = quantity;
    // Zero stands for unknown.
    this.courses = courses.map((one) => ({ ...one, points: one.points.filter((point) => point[quantity.field]) }));
    const points = this.courses.flatMap((course) => course.points);
    const times = points.map(([time]) => time);
    this.range = [Math.min(...times), Math.max(...times)];
    this.most = Math.max(0, ...points.map((point) => point[quantity.field]));
    this.canvas.ariaLabel = `${quantity.title} over time`;
    this.canvas.onmousemove = (event) => showTooltip(event, this.#describe(event));
    this.canvas.onmouseleave = (event) => showTooltip(event, []);
    this.canvas.onclick = (event) => {
      const { course, index } = this.#nearest(event);
      showTooltip(event, []);
      navigation.follow({ process: String(course.process) }, this.#spanOf(course, index));
    };
    new ResizeObserver(() => this.paint()).observe(this.canvas);
  }

  /** @param {number} time */
  #x(time) {
    const [from, to] = this.range;
    const { left, right } = CHART_MARGIN;
    return left + (this.canvas.clientWidth - left - right) * (to > from ? (time - from) / (to - from) : 0.5);
  }

  /** @param {number} value */
  #y(value) {
    const { top, bottom } = CHART_MARGIN;
    return top + (CHART_HEIGHT - top - bottom) * (1 - value / this.most);
  }

  paint() {
    if (!this.canvas.clientWidth) return;
    const context = freshContext(this.canvas, CHART_HEIGHT);
    const { left, right, bottom } = CHART_MARGIN;
    const width = this.canvas.clientWidth - left - right;
    context.textAlign = "right";
    for (const value of [0, this.most / 2, this.most]) {
      context.fillStyle = themeColour("line");
      context.fillRect(left, Math.round(this.#y(value)), width, 1);
      context.fillStyle = themeColour("faint");
      context.fillText(this.quantity.format(value), left - 8, this.#y(value), left - 8);
    }
    context.textAlign = "left";
    for (const { time, label } of axisTicks(this.profile.clock, this.range, width)) {
      context.fillRect(Math.round(this.#x(time)), CHART_HEIGHT - bottom, 1, bottom - 4);
      context.fillText(label, this.#x(time) + 4, CHART_HEIGHT - bottom / 2);
    }
    context.lineWidth = 2;
    context.lineJoin = "round";
    this.courses.forEach(({ points }, course) => {
      const spots = points.map((point) => [this.#x(point[0]), this.#y(point[this.quantity.field])]);
      context.strokeStyle = context.fillStyle = COURSE_COLOURS[course];
      context.beginPath();
      for (const [x, y] of spots) context.lineTo(x, y);
      context.stroke();
      if (spots.length < width / 8) for (const [x, y] of spots) context.fillRect(x - 2, y - 2, 4, 4);
    });
  }

  /** @param {MouseEvent} event */
  #nearest({ offsetX, offsetY }) {
    const spots = this.courses.flatMap((course) =>
      course.points.map((point, index) => {
        const distance = Math.hypot(this.#x(point[0]) - offsetX, this.#y(point[this.quantity.field]) - offsetY);
        return { course, index, distance };
      }),
    );
    return spots.reduce((best, spot) => (spot.distance < best.distance ? spot : best));
  }

  /**
   * The time that led up to a reading; none for the first, or if the samples have no times.
   * @param {Course} course
   * @param {number} index
   */
  #spanOf({ points }, index) {
    return this.profile.timed && index ? snapSpan(this.profile.clock, points[index - 1][0], points[index][0]) : [];
  }

  /** @param {MouseEvent} event */
  #describe(event) {
    const { course, index } = this.#nearest(event);
    const point = course.points[index];
    const since = this.#spanOf(course, index).length ? " since the reading before" : "";
    return [
      element("b", {}, this.profile.processes[course.process]),
      `${this.quantity.format(point[this.quantity.field])} at ${formatTime(this.profile.clock, point[0])}`,
      faint(`Click for its flame graph${since}`),
    ];
  }
}

/**
 * @param {import("./navigation.js").Navigation} navigation
 * @param {Course[]} courses
 */
export function memoryCharts(navigation, courses) {
  const charts = QUANTITIES.map((quantity) => new MemoryChart(navigation, courses, quantity)).filter(
    ({ most }) => most,
  );
  const legend = courses.map(({ process }, course) =>
    element("span", {}, swatch(COURSE_COLOURS[course]), navigation.profile.processes[process]),
  );
  const figures = charts.map(({ quantity, canvas }) =>
    element("figure", {}, element("figcaption", {}, quantity.title), canvas),
  );
  return {
    node: element("div", { className: "charts" }, ...figures, element("span", { className: "legend" }, ...legend)),
    paint: () => charts.forEach((chart) => chart.paint()),
  };
}
