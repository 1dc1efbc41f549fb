// Arithmetic on amounts that change in steps over time.

/** @import { Levels, ResourceLoad, Span } from "./common.js" */

/**
 * The position of the step that holds at `time`, or of the first.
 * @param {Levels} levels
 * @param {number} time
 */
function indexAt(levels, time) {
  let [low, high] = [0, levels.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if ((levels[middle]?.[0] ?? 0) <= time) low = middle;
    else high = middle;
  }
  return low;
}

/**
 * @param {Levels} levels
 * @param {number} time
 */
export const levelAt = (levels, time) => levels[indexAt(levels, time)]?.[1] ?? 0;

/**
 * The time of the step before or after `time`.
 * @param {Levels} levels
 * @param {number} time
 * @param {1 | -1} direction
 */
export function stepFrom(levels, time, direction) {
  return levels[direction > 0 ? indexAt(levels, time) + 1 : indexAt(levels, time - 1)]?.[0];
}

/**
 * What is booked beyond the limit. It is negative where there is room.
 * @param {ResourceLoad} load
 * @returns {Levels}
 */
export function excess({ booked, bookable }) {
  const times = [...new Set([...booked, ...bookable].map(([time]) => time))].sort((a, b) => a - b);
  return times.map((time) => [time, levelAt(booked, time) - levelAt(bookable, time)]);
}

/**
 * The highest step within `span`.
 * @param {Levels} levels
 * @param {Span} span
 */
export function highest(levels, { start, end }) {
  let best = { time: start, level: levelAt(levels, start) };
  for (let index = indexAt(levels, start) + 1; index < levels.length; index++) {
    const [time, level] = /** @type {[number, number]} */ (levels[index]);
    if (time >= end) break;
    if (level > best.level) best = { time, level };
  }
  return best;
}

/**
 * The highest level in each of `columns` equal parts of `span`, and at least 0.
 * @param {Levels} levels
 * @param {Span} span
 * @param {number} columns
 */
export function peaks(levels, { start, end }, columns) {
  const found = new Float64Array(columns);
  const scale = columns / (end - start);
  let until = columns;
  for (let index = indexAt(levels, end); index >= 0 && until > 0; index--) {
    const [time, level] = levels[index] ?? [start, 0];
    const from = (time - start) * scale;
    for (let x = Math.max(0, Math.floor(from)); x < until; x++) {
      if (level > (found[x] ?? 0)) found[x] = level;
    }
    until = Math.min(from, columns);
  }
  return found;
}

/**
 * @param {(Span & {amount: number})[]} parts
 * @returns {Levels}
 */
export function sum(parts) {
  const changes = parts.flatMap(({ start, end, amount }) => [
    { time: start, by: amount },
    { time: end, by: -amount },
  ]);
  /** @type {Levels} */
  const levels = [[0, 0]];
  for (const { time, by } of changes.sort((a, b) => a.time - b.time || a.by - b.by)) {
    levels.push([time, (levels.at(-1)?.[1] ?? 0) + by]);
  }
  return levels;
}
