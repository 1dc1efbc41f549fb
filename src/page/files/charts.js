// For each resource, what is booked against what may be. Each column of pixels shows the peak of
// the time that it covers, so a short booking never vanishes, however far out the view is.

import { amount, byId, element, moment, now, write } from "./common.js";
import { cursor } from "./cursor.js";
import { excess, highest, levelAt, peaks, sum } from "./levels.js";
import { across, shownSpan } from "./view.js";

/** @import { Booking, Levels, Load, ResourceLoad, Span } from "./common.js" */
/**
 * @typedef {ResourceLoad & {resource: string, excess: Levels, risk: Levels,
 *   canvas: HTMLCanvasElement, figures: HTMLElement}} Chart
 */

const TONES = /** @type {const} */ ([
  "rule",
  "booked",
  "risk",
  "ink",
  "panel",
  "running",
  "waiting",
]);
const HINT =
  "Drag on a chart to book that time. With the keys: ← → read it, Page Down goes to the next change, Enter takes the time.";

/** @type {Chart[]} */
let charts = [];
/** @type {Span[]} */
let maintenance = [];
/** @type {Record<string, string>} */
const colours = {};

/** That of the resource which people count first. */
export const firstChart = () => charts[0];

/**
 * @param {Load | undefined} load
 * @param {Booking[]} bookings
 * @param {Span[]} closed
 */
export function setLoad(load, bookings, closed) {
  const rank = (/** @type {string} */ name) => Number(!load?.headline.includes(name));
  const resources = Object.entries(load?.resources ?? {}).sort(([a], [b]) => rank(a) - rank(b));
  const endangered = bookings.flatMap(({ risk, waves }) =>
    risk ? waves.filter((it) => it.atRisk) : [],
  );
  const previous = charts;
  maintenance = closed;
  charts = resources.map(([resource, levels], index) => ({
    ...levels,
    resource,
    excess: excess(levels),
    risk: sum(endangered.map((wave) => ({ ...wave, amount: wave.amounts[resource] ?? 0 }))),
    canvas: previous[index]?.canvas ?? element("canvas", ""),
    figures: previous[index]?.figures ?? element("span", ""),
  }));
  if (charts.map((it) => it.resource).join() === previous.map((it) => it.resource).join()) return;
  const lines = charts.map(({ resource, canvas, figures }) =>
    element("div", "line", element("p", "", element("b", "", resource), " ", figures), canvas),
  );
  byId("charts").replaceChildren(...lines);
}

/** Reads the theme's colours, which a canvas cannot take from a variable. */
export function readTheme() {
  const probe = byId("rows");
  for (const name of TONES) {
    probe.style.outlineColor = `var(--${name})`;
    colours[name] = getComputedStyle(probe).outlineColor;
  }
}

/** Gives each canvas as many pixels as it covers. */
export function sizeCharts() {
  for (const { canvas } of charts) {
    const width = Math.round(canvas.clientWidth * window.devicePixelRatio);
    const height = Math.round(canvas.clientHeight * window.devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
  }
}

/** @param {number[]} ticks */
export function drawCharts(ticks) {
  for (const chart of charts) {
    paint(chart, ticks);
    writePeak(chart);
  }
  writeReading();
}

/** @param {Chart} chart */
function writePeak({ resource, booked, bookable, excess, figures }) {
  const worst = highest(excess, shownSpan());
  const isOver = worst.level > 0;
  const [used, limit] = [booked, bookable].map((levels) =>
    amount(resource, isOver ? levelAt(levels, worst.time) : highest(levels, shownSpan()).level),
  );
  figures.className = isOver ? "verdict risk" : "quiet";
  write(
    figures,
    isOver ? `over: ${used} of ${limit}, ${moment(worst.time)}` : `peak ${used} of ${limit}`,
  );
}

function writeReading() {
  const { time } = cursor;
  if (time === undefined) return write(byId("reading"), charts.length > 0 ? HINT : "");
  const parts = charts.map(({ resource, booked, bookable }) => {
    const [used, limit] = [levelAt(booked, time), levelAt(bookable, time)];
    const rest = `${amount(resource, Math.abs(limit - used))} ${used > limit ? "over" : "free"}`;
    return `${amount(resource, used)} of ${amount(resource, limit)} ${resource} booked, ${rest}`;
  });
  const reading = `${moment(time)}: ${parts.join("; ")}`;
  write(byId("reading"), reading);
  Object.assign(byId("charts"), { ariaValueNow: String(Math.round(time)), ariaValueText: reading });
}

/**
 * @param {Chart} chart
 * @param {number[]} ticks
 */
function paint({ canvas, ...chart }, ticks) {
  const [{ width, height }, pen] = [canvas, canvas.getContext("2d")];
  if (!pen || width === 0) return;
  const columns = (/** @type {Levels} */ levels) => peaks(levels, shownSpan(), width);
  const [booked, limit, risk, over] = [
    columns(chart.booked),
    columns(chart.bookable),
    columns(chart.risk),
    columns(chart.excess),
  ];
  const top = 1.06 * Math.max(...booked, ...limit, 1);
  const trace = (/** @type {ArrayLike<number>} */ levels) => outline(levels, width, height, top);
  /** @type {(tone: (typeof TONES)[number], alpha?: number) => CanvasRenderingContext2D} */
  const brush = (tone, alpha = 1) =>
    Object.assign(pen, { fillStyle: colours[tone], globalAlpha: alpha });
  /** @type {(tone: (typeof TONES)[number], start: number, end?: number) => void} */
  const upright = (tone, start, end) => {
    const [from, to] = [across(start) * width, across(end ?? start) * width];
    brush(tone, end ? 0.25 : 1).fillRect(
      Math.round(from),
      0,
      Math.max(to - from, window.devicePixelRatio),
      height,
    );
  };

  pen.clearRect(0, 0, width, height);
  brush("panel").fill(trace(limit));
  for (const tick of ticks) upright("rule", tick);
  for (const { start, end } of maintenance) upright("waiting", start, end);
  brush("booked", 0.75).fill(trace(booked));
  // What is at risk or over the limit lies on top of the rest.
  const band = trace(booked);
  band.addPath(
    trace(booked.map((level, x) => Math.max(0, level - Math.max(risk[x] ?? 0, over[x] ?? 0)))),
  );
  brush("risk").fill(band, "evenodd");
  Object.assign(pen, { strokeStyle: colours.ink, lineWidth: 1.5 * window.devicePixelRatio }).stroke(
    trace(limit),
  );
  if (cursor.span) upright("running", cursor.span.start, cursor.span.end);
  upright("running", now());
  if (cursor.time !== undefined) upright("ink", cursor.time);
}

/**
 * A path along `levels`, whose ends lie outside the canvas.
 * @param {ArrayLike<number>} levels
 * @param {number} width
 * @param {number} height
 * @param {number} top the level at the canvas's upper edge
 */
function outline(levels, width, height, top) {
  const path = new Path2D(`M-9 ${height + 9}`);
  for (let x = 0; x <= width; x++) {
    if (levels[x] === levels[x - 1]) continue;
    const edge = x === 0 ? -9 : x === width ? x + 9 : x;
    path.lineTo(edge, height * (1 - (levels[Math.max(x - 1, 0)] ?? 0) / top));
    path.lineTo(edge, height * (1 - (levels[Math.min(x, width - 1)] ?? 0) / top));
  }
  path.lineTo(width + 9, height + 9);
  return path;
}
