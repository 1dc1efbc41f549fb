// For each resource, what is booked against what may be. Each column of pixels shows the peak of
// the time that it covers, so a short booking never vanishes, however far out the view is.

import { amount, byId, element, moment, now } from "./common.js";
import { across, view } from "./view.js";

/** @import { Booking, Levels, Load, ResourceLoad } from "./common.js" */

/**
 * @type {{resource: string, load: ResourceLoad, risk: Levels, canvas: HTMLCanvasElement,
 *   figures: HTMLElement}[]}
 */
let charts = [];
/** @type {number | undefined} How far across the charts the pointer is. */
let pointer;

/**
 * @param {Load | undefined} load
 * @param {Booking[]} bookings
 */
export function setLoad(load, bookings) {
  const rank = (/** @type {string} */ name) => Number(!load?.headline.includes(name));
  const resources = Object.entries(load?.resources ?? {}).sort(([a], [b]) => rank(a) - rank(b));
  const endangered = bookings.filter((booking) => booking.risk).flatMap(({ waves }) => waves);
  const previous = charts;
  charts = resources.map(([resource, levels], index) => {
    const changes = endangered.flatMap(({ start, end, amounts }) => [
      { time: start, by: amounts[resource] ?? 0 },
      { time: end, by: -(amounts[resource] ?? 0) },
    ]);
    /** @type {Levels} */
    const risk = [[0, 0]];
    for (const { time, by } of changes.sort((a, b) => a.time - b.time || a.by - b.by)) {
      risk.push([time, (risk.at(-1)?.[1] ?? 0) + by]);
    }
    const canvas = previous[index]?.canvas ?? element("canvas", "");
    const figures = previous[index]?.figures ?? element("span", "quiet");
    canvas.role = "img";
    return { resource, load: levels, risk, canvas, figures };
  });
  if (charts.map((it) => it.resource).join() === previous.map((it) => it.resource).join()) return;
  const lines = charts.map(({ resource, canvas, figures }) => {
    const label = element("p", "", element("b", "", resource), element("br", ""), figures);
    return element("div", "line", label, canvas);
  });
  byId("charts").replaceChildren(...lines);
}

/** @param {() => void} redraw */
export function followPointer(redraw) {
  byId("charts").addEventListener("pointermove", ({ target, offsetX }) => {
    pointer = target instanceof HTMLCanvasElement ? offsetX / target.clientWidth : undefined;
    redraw();
  });
  byId("charts").addEventListener("pointerleave", () => {
    pointer = undefined;
    redraw();
  });
}

/**
 * The highest level in each of `columns` equal parts of the view.
 * @param {Levels} levels
 * @param {number} columns
 */
function peaks(levels, columns) {
  const highest = new Float64Array(columns);
  const [start, scale] = [view.start, columns / view.length];
  let until = columns;
  for (let index = levels.length - 1; index >= 0 && until > 0; index--) {
    const step = /** @type {[number, number]} */ (levels[index]);
    const from = (step[0] - start) * scale;
    for (let x = Math.max(0, Math.floor(from)); x < until; x++) {
      if (step[1] > (highest[x] ?? 0)) highest[x] = step[1];
    }
    until = Math.min(from, columns);
  }
  return highest;
}

/** @type {string[]} */
let tones = [];

/** Reads the theme's colours, which a canvas cannot take from a variable. */
export function readTheme() {
  const probe = byId("charts");
  tones = ["rule", "booked", "risk", "ink", "panel", "active"].map((name) => {
    probe.style.outlineColor = `var(--${name})`;
    return getComputedStyle(probe).outlineColor;
  });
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
  const [rule = "", blue = "", red = "", ink = "", panel = "", green = ""] = tones;
  for (const { resource, load, risk, canvas, figures } of charts) {
    const scale = window.devicePixelRatio;
    const [{ width, height }, pen] = [canvas, canvas.getContext("2d")];
    if (!pen || width === 0) continue;
    pen.clearRect(0, 0, width, height);
    const [booked, limit] = [peaks(load.booked, width), peaks(load.bookable, width)];
    const [peak, most] = [Math.max(...booked), Math.max(...limit)];
    const top = 1.06 * Math.max(peak, most, 1);
    /** @param {ArrayLike<number>} levels */
    const trace = (levels) => {
      const path = new Path2D(`M-9 ${height + 9}`);
      for (let x = 0; x <= width; x++) {
        if (levels[x] === levels[x - 1]) continue;
        const edge = x === 0 ? -9 : x === width ? x + 9 : x;
        path.lineTo(edge, height * (1 - (levels[Math.max(x - 1, 0)] ?? 0) / top));
        path.lineTo(edge, height * (1 - (levels[Math.min(x, width - 1)] ?? 0) / top));
      }
      path.lineTo(width + 9, height + 9);
      return path;
    };
    /** @type {(tone: string, part: number) => void} */
    const upright = (tone, part) => {
      pen.fillStyle = tone;
      pen.fillRect(Math.round(part * width), 0, scale, height);
    };
    pen.fillStyle = panel;
    pen.fill(trace(limit));
    for (const tick of ticks) upright(rule, across(tick));
    pen.globalAlpha = 0.75;
    pen.fillStyle = blue;
    pen.fill(trace(booked));
    pen.globalAlpha = 1;
    // What is at risk lies on top of the rest, where the limit cuts through it.
    const endangered = peaks(risk, width);
    const band = trace(booked);
    band.addPath(trace(booked.map((level, x) => Math.max(0, level - (endangered[x] ?? 0)))));
    pen.fillStyle = red;
    pen.fill(band, "evenodd");
    pen.strokeStyle = ink;
    pen.lineWidth = 1.5 * scale;
    pen.stroke(trace(limit));
    upright(green, across(now()));

    const ratio = (used = 0, of = 0) => `${amount(resource, used)} of ${amount(resource, of)}`;
    canvas.ariaLabel = `${resource}: at most ${ratio(peak, most)} booked`;
    figures.textContent = `peak ${ratio(peak, most)}`;
    if (pointer !== undefined) {
      const x = Math.min(width - 1, Math.floor(pointer * width));
      upright(ink, pointer);
      const time = moment(view.start + pointer * view.length);
      figures.textContent = `${ratio(booked[x], limit[x])}, ${time}`;
    }
  }
}
