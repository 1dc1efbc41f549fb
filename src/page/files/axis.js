// The dates and hours above the charts.

import { byId, DAY, element, HOUR, inputById, localText, offsetAt, write, ZONE } from "./common.js";
import { across, shownSpan, view } from "./view.js";

const STRIDES = [300, 900, 1800, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY];
const TICK_PIXELS = 46;
/** Every zone's offset is a multiple of this. */
const QUARTER = 900;

/** @param {Intl.DateTimeFormatOptions} options */
const format = (options) => new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
const CLOCK = format({ timeStyle: "short" });
const WEEKDAY = format({ weekday: "short", day: "numeric" });
const DATE = format({ month: "short", day: "numeric" });
const FULL = format({
  weekday: "short",
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
});

/**
 * The instants at which the local clock shows a multiple of `stride`. They are sought in real time,
 * so an hour that the clocks repeat comes twice, and one that they skip never.
 * @param {number} stride
 */
function ticksWithinDays(stride) {
  const [{ start, end }, step] = [shownSpan(), Math.min(stride, QUARTER)];
  const ticks = [];
  for (let time = Math.ceil(start / step) * step; time < end; time += step) {
    if ((time + offsetAt(time)) % stride === 0) ticks.push(time);
  }
  return ticks;
}

/** @param {number} days */
function midnights(days) {
  const { start, end } = shownSpan();
  const ticks = [];
  // The epoch's fourth day was a Monday.
  const first = Math.floor(((start + offsetAt(start)) / DAY - 4) / days) * days + 4;
  for (let day = first; ; day += days) {
    const time = new Date(1970, 0, 1 + day).getTime() / 1000;
    if (time >= end) return ticks;
    if (time >= start) ticks.push(time);
  }
}

/**
 * Draws the axis, and gives the times of its ticks.
 * @param {number} width
 */
export function drawAxis(width) {
  const least = (view.length * TICK_PIXELS) / Math.max(width, TICK_PIXELS);
  const stride = STRIDES.find((it) => it >= least) ?? Math.ceil(least / (7 * DAY)) * 7 * DAY;
  const ticks = stride < DAY ? ticksWithinDays(stride) : midnights(stride / DAY);
  const labels = ticks.map((tick) => {
    const isDay = stride >= DAY || (tick + offsetAt(tick)) % DAY === 0;
    const day = stride > 2 * DAY ? DATE : WEEKDAY;
    const label = element("span", isDay ? "day" : "", (isDay ? day : CLOCK).format(tick * 1000));
    label.style.left = `${100 * across(tick)}%`;
    return label;
  });
  byId("axis").replaceChildren(...labels);

  const { start, end } = shownSpan();
  const change = offsetAt(start) === offsetAt(end) ? "" : "; the clocks change";
  write(
    byId("range"),
    `${FULL.format(start * 1000)} – ${FULL.format(end * 1000)} (${ZONE}${change})`,
  );
  if (document.activeElement !== byId("date"))
    inputById("date").value = localText(start).slice(0, 10);
  for (const button of byId("zoom").querySelectorAll("[data-length]")) {
    const length = Number(button.getAttribute("data-length"));
    // The horizon draws nearer by the second, so its button has no state.
    if (Number.isFinite(length)) button.ariaPressed = String(length === view.length);
  }
  return ticks;
}
