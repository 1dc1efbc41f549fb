// A queue at a glance: what it has now, what is free on each day, its budgets and its maintenance.

import { amount, amountIn, byId, element, moment, now, seconds, write } from "./common.js";
import { highest, levelAt } from "./levels.js";
import { across, shownSpan } from "./view.js";

/** @import { Chart } from "./charts.js" */
/** @import { Queue } from "./common.js" */

const MOST_MAINTENANCE = 3;
/** As a part of the view. */
const NARROWEST_CELL = 0.04;

/**
 * @param {Queue[]} path from the root down to the chosen queue
 * @param {Chart | undefined} chart
 */
export function drawOverview(path, chart) {
  const status = path.at(-1)?.status;
  byId("figures").replaceChildren(...(chart && status ? figures(chart, status) : []));
  const coming = path[0]?.maintenance
    .filter(({ end }) => end > now())
    .sort((a, b) => a.start - b.start);
  const maintenance = (coming ?? [])
    .slice(0, MOST_MAINTENANCE)
    .map(({ name, start, end }) => `Maintenance ${name}: ${moment(start)} – ${moment(end)}`);
  write(byId("notes"), [...path.flatMap(budgets), ...maintenance].join("\n"));
}

/**
 * @param {Chart} chart
 * @param {Queue["status"]} status
 */
function figures({ resource, booked, bookable }, status) {
  const [held, limit] = [levelAt(booked, now()), levelAt(bookable, now())];
  const borrowed = amountIn(resource, status.borrowed);
  const used = amountIn(resource, status.used) - borrowed;
  const all = { free: limit - held, booked: held, used, idle: held - used, borrowed };
  const each = Object.entries(all).map(([word, value]) =>
    element("span", "", element("b", "", amount(resource, Math.max(value, 0))), ` ${word} `),
  );
  return [element("span", "quiet", `Now, of ${amount(resource, limit)} ${resource}: `), ...each];
}

/** Parts of an hour matter only where there are few. */
const whole = (hours = "0") => (Number(hours) > 100 ? Math.floor(Number(hours)) : hours);

/** @param {Queue} queue */
function budgets({ name, status: { budget } }) {
  if (!budget) return [];
  return Object.entries(budget.left).map(
    ([resource, left]) =>
      `Budget of ${name}: ${whole(left)} ${resource} hours left until ${moment(seconds(budget.renews))}; ${whole(budget.spent[resource])} spent, ${whole(budget.booked[resource])} booked`,
  );
}

/**
 * Under each tick, the least that is free from it to the next.
 * @param {Chart | undefined} chart
 * @param {number[]} ticks
 */
export function drawFree(chart, ticks) {
  write(byId("free-title"), chart ? "Free throughout" : "");
  const stride = (ticks[1] ?? shownSpan().end) - (ticks[0] ?? 0);
  const starts = across(ticks[0] ?? 0) > NARROWEST_CELL ? [shownSpan().start, ...ticks] : ticks;
  const cells = starts.flatMap((tick, index) => {
    const span = { start: Math.max(tick, now()), end: starts[index + 1] ?? tick + stride };
    if (!chart || span.end <= span.start) return [];
    const free = Math.max(0, -highest(chart.excess, span).level);
    const cell = element("span", free > 0 ? "verdict running" : "", amount(chart.resource, free));
    cell.style.left = `${100 * across(tick)}%`;
    return [cell];
  });
  byId("free").replaceChildren(...cells);
}
