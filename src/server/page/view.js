// The stretch of time on show: how it is moved and zoomed, and its axis.

import { byId, element, moment, now, ZONE } from "./common.js";

const HOUR = 3600;
const DAY = 24 * HOUR;
/** The part of the view that lies before the present, when it is brought there. */
const LEAD = 0.04;
const TICK_PIXELS = 76;

export const view = { start: now() - LEAD * 7 * DAY, length: 7 * DAY };
const bounds = { start: now() - 7 * DAY, end: now() + 90 * DAY };
let onChange = () => {};

/**
 * How far across the view `time` lies, from 0 to 1.
 * @param {number} time
 */
export const across = (time) => (time - view.start) / view.length;

/**
 * @param {number} start
 * @param {number} length
 */
export function show(start, length = view.length) {
  view.length = Math.max(HOUR, Math.min(length, bounds.end - bounds.start));
  view.start = Math.max(bounds.start, Math.min(start, bounds.end - view.length));
  onChange();
}

/**
 * @param {number} start
 * @param {number} end
 */
export function limit(start, end) {
  Object.assign(bounds, { start, end });
  show(view.start);
}

/**
 * @param {number} length
 * @param {number} anchor the part of the view that stays in place
 */
function zoom(length, anchor) {
  const allowed = Math.max(HOUR, Math.min(length, bounds.end - bounds.start));
  show(view.start + anchor * (view.length - allowed), allowed);
}

/** The present if it is on show, or else the middle. */
const focus = () => (across(now()) >= 0 && across(now()) < 1 ? across(now()) : 0.5);

/** @param {number} part */
const pan = (part) => show(view.start + part * view.length);

/** @param {() => void} listener */
export function steer(listener) {
  onChange = listener;
  byId("zoom").addEventListener("click", ({ target }) => {
    const { pan: part, length, now: isNow } = /** @type {HTMLElement} */ (target).dataset;
    const ahead = (bounds.end - now()) / (1 - LEAD);
    if (part) pan(Number(part));
    else if (length === "Infinity") show(bounds.end - ahead, ahead);
    else if (length) zoom(Number(length), focus());
    else if (isNow !== undefined) show(now() - LEAD * view.length);
  });

  /** @type {Record<string, () => void>} */
  const keys = {
    ArrowLeft: () => pan(-0.2),
    ArrowRight: () => pan(0.2),
    "+": () => zoom(view.length / 2, focus()),
    "=": () => zoom(view.length / 2, focus()),
    "-": () => zoom(view.length * 2, focus()),
  };
  document.addEventListener("keydown", (event) => {
    const typing = event.target instanceof Element && event.target.matches("input, select");
    if (!typing && !event.ctrlKey && !event.metaKey && !event.altKey) keys[event.key]?.();
  });

  const [charts, axis] = [byId("charts"), byId("axis")];
  charts.addEventListener("pointermove", (event) => {
    if (event.buttons === 1) pan(-event.movementX / axis.clientWidth);
  });
  /** @param {WheelEvent} event */
  const wheel = (event) => {
    const { left, width } = axis.getBoundingClientRect();
    if (event.ctrlKey) zoom(view.length * 1.004 ** event.deltaY, (event.clientX - left) / width);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX / width);
    else return;
    event.preventDefault();
  };
  for (const area of [charts, byId("bookings")]) {
    area.addEventListener("wheel", wheel, { passive: false });
  }
}

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });
const WEEKDAY = new Intl.DateTimeFormat(undefined, { weekday: "short", day: "numeric" });
const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/**
 * Draws the axis, and gives the times of its ticks. They follow the local clock.
 * @param {number} width
 */
export function drawAxis(width) {
  const [axis, end] = [byId("axis"), view.start + view.length];
  const least = (view.length * TICK_PIXELS) / Math.max(width, TICK_PIXELS);
  const strides = [300, 900, 1800, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY];
  const stride = strides.find((it) => it >= least) ?? Math.ceil(least / (7 * DAY)) * 7 * DAY;
  const local = view.start - new Date(view.start * 1000).getTimezoneOffset() * 60;
  // The epoch was a Thursday, and weeks begin on Monday.
  const first = Math.floor((local - 4 * DAY) / stride) * stride + 4 * DAY;
  const ticks = [];
  for (let wall = first; wall < local + view.length + stride; wall += stride) {
    const tick = new Date(1970, 0, 1, 0, 0, wall).getTime() / 1000;
    if (tick >= view.start && tick < end) ticks.push(tick);
  }
  const labels = ticks.map((tick) => {
    const date = new Date(tick * 1000);
    const day = stride > DAY ? DATE : WEEKDAY;
    const format = date.getHours() === 0 && date.getMinutes() === 0 ? day : CLOCK;
    const label = element("span", "", format.format(date));
    label.style.left = `${100 * across(tick)}%`;
    return label;
  });
  axis.replaceChildren(...labels);
  byId("range").textContent = `${moment(view.start)} – ${moment(end)} (${ZONE})`;
  for (const button of byId("zoom").querySelectorAll("[data-length]")) {
    const length = Number(button.getAttribute("data-length"));
    // The horizon draws nearer by the second, so its button has no state.
    if (Number.isFinite(length)) button.ariaPressed = String(length === view.length);
  }
  return ticks;
}
