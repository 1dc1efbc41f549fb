// A list of rows with bars over time. Only the rows that can be seen exist, so their number costs nothing.

import { recall, remember } from "./address.js";
import { byId, element, write } from "./common.js";
import { across, isInView } from "./view.js";

/** @import { Span } from "./common.js" */
/**
 * @typedef {Span & {tone: string}} Bar
 * @typedef {{prefix: string, name: string, note: string, bars: Bar[]}} Look
 * @typedef {{id: string, words: string, look: () => Look}} Row The filter searches `words`.
 */

/** Bars that are closer than this part of the view are joined. */
const SMALLEST_GAP = 0.003;

const list = byId("bookings");
/** @type {Row[]} */
let shown = [];
/** @type {ReturnType<typeof addLine>[]} Kept from frame to frame: setting text anew is slow. */
const lines = [];

export const chosenRow = () => recall("row");
/** @param {string} id */
export const chooseRow = (id) => remember("row", id);

export function measureList() {
  const rowHeight = Number.parseFloat(getComputedStyle(list).getPropertyValue("--row"));
  return { top: list.scrollTop, height: list.clientHeight, rowHeight };
}

/**
 * @param {() => void} redraw
 * @param {() => void} onChoice
 */
export function attendToList(redraw, onChoice) {
  list.addEventListener("scroll", redraw);
  list.addEventListener("click", ({ target }) => {
    chooseRow(/** @type {Element} */ (target).closest(".row")?.id ?? chosenRow());
    onChoice();
  });
  list.addEventListener("keydown", (event) => {
    const { top, height, rowHeight } = measureList();
    const page = Math.floor(height / rowHeight);
    /** @type {Record<string, number>} */
    const steps = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: shown.length,
      Home: -shown.length,
    };
    const step = steps[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const from = shown.findIndex(({ id }) => id === chosenRow());
    const index = Math.max(0, Math.min(from + step, shown.length - 1));
    chooseRow(shown[index]?.id ?? "");
    list.scrollTop = Math.max((index + 1) * rowHeight - height, Math.min(top, index * rowHeight));
    onChoice();
  });
}

/**
 * @param {Row[]} rows
 * @param {ReturnType<typeof measureList>} size
 */
export function drawList(rows, { top, height, rowHeight }) {
  shown = rows;
  byId("rows").style.height = `${rows.length * rowHeight}px`;
  const first = Math.max(0, Math.floor(top / rowHeight) - 1);
  const visible = rows.slice(first, first + Math.ceil(height / rowHeight) + 3);
  while (lines.length > visible.length) lines.pop()?.line.remove();
  for (const [index, row] of visible.entries()) {
    lines[index] ??= addLine();
    fill(lines[index], row, first + index);
    lines[index].line.style.top = `${(first + index) * rowHeight}px`;
  }
  list.setAttribute("aria-activedescendant", chosenRow());
}

function addLine() {
  const [prefix, name] = [element("span", "quiet"), element("span", "")];
  const [bars, note] = [element("div", "track"), element("small", "")];
  const line = element(
    "div",
    "line row",
    element("span", "name", prefix, name),
    element("div", "beside", bars, note),
  );
  line.role = "option";
  byId("rows").append(line);
  return { line, prefix, name, bars, note };
}

/**
 * The bars as parts of the view.
 * @param {Bar[]} bars in order of time
 */
function joined(bars) {
  /** @type {Bar[]} */
  const parts = [];
  for (const bar of bars.filter(isInView)) {
    const [start, end, last] = [
      Math.max(across(bar.start), 0),
      Math.min(across(bar.end), 1),
      parts.at(-1),
    ];
    if (last?.tone === bar.tone && start < last.end + SMALLEST_GAP)
      last.end = Math.max(last.end, end);
    else parts.push({ start, end, tone: bar.tone });
  }
  return parts;
}

/**
 * @param {ReturnType<typeof addLine>} parts
 * @param {Row} row
 * @param {number} index
 */
function fill({ line, prefix, name, bars, note }, row, index) {
  const look = row.look();
  const parts = joined(look.bars);
  while (bars.children.length > parts.length) bars.lastChild?.remove();
  for (const [place, { start, end, tone }] of parts.entries()) {
    const bar = /** @type {HTMLElement} */ (
      bars.children[place] ?? bars.appendChild(element("i", ""))
    );
    bar.className = `span ${tone}`;
    Object.assign(bar.style, { left: `${100 * start}%`, width: `${100 * (end - start)}%` });
  }
  const before = Math.min(1, ...parts.map(({ start }) => start)) % 1;
  const after = 1 - Math.max(0, ...parts.map(({ end }) => end));
  const place = Math.max(before, after) < 0.2 ? "above" : after >= before ? "after" : "before";
  note.className = place;
  note.style.setProperty("--edge", `${100 * (1 - Math.max(before, after))}%`);
  write(note, look.note);
  write(prefix, look.prefix);
  write(name, look.name);
  Object.assign(line, {
    id: row.id,
    ariaLabel: `${look.prefix}${look.name}, ${look.note}`,
    ariaSelected: String(row.id === chosenRow()),
    ariaPosInSet: String(index + 1),
    ariaSetSize: String(shown.length),
  });
}
