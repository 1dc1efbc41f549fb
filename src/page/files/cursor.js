// Pointing at a time in the charts, to read them there or to book it: by mouse, touch or keys.

import { byId, DAY, HOUR, now, offsetAt } from "./common.js";
import { stepFrom } from "./levels.js";
import { reveal, view } from "./view.js";

/** @import { Levels, Span } from "./common.js" */

/** @type {{time?: number, span?: Span}} The instant that is read, and the stretch that is asked for. */
export const cursor = {};

/** What a pointer's time is rounded to, and what a key moves it by. */
const grain = () =>
  view.length > 60 * DAY ? DAY : view.length > 2 * DAY ? HOUR : view.length > 6 * HOUR ? 900 : 300;

/** @param {number} time */
const rounded = (time) => Math.round((time + offsetAt(time)) / grain()) * grain() - offsetAt(time);

/** @param {PointerEvent} event */
function timeAt({ clientX }) {
  const { left, width } = byId("axis").getBoundingClientRect();
  return view.start + Math.max(0, Math.min((clientX - left) / width, 1)) * view.length;
}

/**
 * @param {() => void} redraw
 * @param {(start: number, end?: number) => void} pick
 */
export function followPointer(redraw, pick) {
  const charts = byId("charts");
  /** @type {number | undefined} */
  let pressedAt;
  /** @type {(from: number, event: PointerEvent) => Span} */
  const dragged = (from, event) => {
    const times = [from, rounded(timeAt(event))];
    return { start: Math.min(...times), end: Math.max(...times) };
  };
  charts.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !(event.target instanceof HTMLCanvasElement)) return;
    charts.setPointerCapture(event.pointerId);
    [pressedAt, cursor.time] = [rounded(timeAt(event)), timeAt(event)];
    redraw();
  });
  charts.addEventListener("pointermove", (event) => {
    cursor.time = timeAt(event);
    if (pressedAt !== undefined) cursor.span = dragged(pressedAt, event);
    redraw();
  });
  charts.addEventListener("pointerup", (event) => {
    if (pressedAt === undefined) return;
    const { start, end } = dragged(pressedAt, event);
    pressedAt = undefined;
    // A tap is how a phone reads the chart.
    if (start === end && event.pointerType !== "mouse") return;
    if (end > now()) pick(start, end > start ? end : undefined);
    else cursor.span = undefined;
  });
  charts.addEventListener("pointercancel", () => {
    pressedAt = undefined;
  });
  charts.addEventListener("pointerleave", ({ pointerType }) => {
    // A finger leaves as soon as it has tapped.
    if (pointerType === "mouse") cursor.time = undefined;
    redraw();
  });
}

/**
 * @param {() => void} redraw
 * @param {(start: number) => void} pick
 * @param {() => Levels} changes
 */
export function followKeys(redraw, pick, changes) {
  byId("charts").addEventListener("keydown", (event) => {
    const time = cursor.time ?? Math.max(view.start, now());
    /** @type {Record<string, number | undefined>} */
    const moves = {
      ArrowRight: rounded(time) + grain(),
      ArrowLeft: rounded(time) - grain(),
      PageDown: stepFrom(changes(), time, 1) ?? time,
      PageUp: stepFrom(changes(), time, -1) ?? time,
      Home: now(),
      Enter: time,
    };
    const moved = moves[event.key];
    if (moved === undefined) return;
    event.preventDefault();
    cursor.time = moved;
    if (event.key === "Enter") pick(moved);
    reveal(moved);
    redraw();
  });
}
