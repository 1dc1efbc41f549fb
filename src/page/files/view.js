// The stretch of time on show, and how it is moved and zoomed.

import { recall, remember } from "./address.js";
import { byId, DAY, HOUR, inputById, now, seconds } from "./common.js";

/** @import { Span } from "./common.js" */

/** The part of the view that lies before the present, when it is brought there. */
const LEAD = 0.04;

const length = Math.min(Math.max(Number(recall("seconds")) || 7 * DAY, HOUR), 400 * DAY);
export const view = { start: seconds(recall("from")) || now() - LEAD * length, length };
const bounds = { start: now() - 7 * DAY, end: now() + 366 * DAY };
let onChange = () => {};

/**
 * How far across the view `time` lies, from 0 to 1.
 * @param {number} time
 */
export const across = (time) => (time - view.start) / view.length;

export const shownSpan = () => ({ start: view.start, end: view.start + view.length });

/** @param {Span} span */
export const isInView = ({ start, end }) => end > view.start && start < view.start + view.length;

/**
 * @param {number} start
 * @param {number} length
 */
function place(start, length) {
  view.length = Math.max(HOUR, Math.min(length, bounds.end - bounds.start));
  view.start = Math.max(bounds.start, Math.min(start, bounds.end - view.length));
  onChange();
}

/**
 * @param {number} start
 * @param {number} length
 */
export function show(start, length = view.length) {
  place(start, length);
  remember("from", `${new Date(view.start * 1000).toISOString().slice(0, 19)}Z`);
  remember("seconds", String(Math.round(view.length)));
}

/**
 * Moves the view only if `time` is outside it.
 * @param {number} time
 */
export function reveal(time) {
  if (across(time) < 0 || across(time) >= 1) show(time - view.length / 4);
}

/**
 * @param {number} start
 * @param {number} end
 */
export function limit(start, end) {
  Object.assign(bounds, { start, end });
  place(view.start, view.length);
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
    if (!typing && !event.defaultPrevented && !event.ctrlKey && !event.metaKey && !event.altKey)
      keys[event.key]?.();
  });

  const [charts, axis] = [byId("charts"), byId("axis")];
  inputById("date").addEventListener("change", () => {
    const midnight = seconds(`${inputById("date").value}T00:00`);
    // A year that is still being typed is far in the past.
    if (midnight > bounds.start - 366 * DAY) show(midnight);
  });
  axis.addEventListener("pointerdown", ({ pointerId }) => axis.setPointerCapture(pointerId));
  axis.addEventListener("pointermove", (event) => {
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
