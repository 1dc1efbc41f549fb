// The bookings in view and the waitlist, one to a row, and the details of the chosen one. Only the
// rows that can be seen exist, so their number costs nothing.

import { amount, byId, element, moment, now, retell, seconds } from "./common.js";
import { across, view } from "./view.js";

/** @import { Booking } from "./common.js" */

/** As in the style sheet. */
const ROW_HEIGHT = 26;
const WAVES_LISTED = 6;

const list = byId("bookings");
const filter = /** @type {HTMLInputElement} */ (byId("filter"));
/** @type {Booking[]} */
let bookings = [];
/** @type {Booking[]} */
let shown = [];
/** @type {ReturnType<typeof addLine>[]} Kept from frame to frame: setting text anew is slow. */
const lines = [];
let chosen = "";
let described = "";

/** @param {Booking} booking */
const idOf = (booking) => `${booking.namespace}/${booking.name}`;
/** @param {Booking} booking */
const isBooked = (booking) => booking.waves.length > 0;
/** @param {Booking} booking */
const waits = (booking) => !isBooked(booking) && booking.phase !== "Rejected";
/** @param {Booking} booking */
const toneOf = (booking) => (booking.risk ? "risk" : waits(booking) ? "waiting" : booking.phase);
/** @param {Booking} booking */
const stateOf = ({ phase, reason }) => [phase ?? "Undecided", reason].filter(Boolean).join(", ");

/**
 * Those at risk come first, then those that wait, the rejected, and the rest as given.
 * @param {Booking[]} all
 */
export function setBookings(all) {
  const rank = (/** @type {Booking} */ it) => (it.risk ? 0 : waits(it) ? 1 : isBooked(it) ? 3 : 2);
  bookings = all.toSorted((a, b) => rank(a) - rank(b));
}

/** @param {() => void} redraw */
export function attendToBookings(redraw) {
  list.addEventListener("scroll", redraw);
  filter.addEventListener("input", redraw);
  list.addEventListener("pointerdown", ({ target }) => {
    chosen = /** @type {Element} */ (target).closest(".row")?.id ?? chosen;
    redraw();
  });
  list.addEventListener("keydown", (event) => {
    const page = Math.floor(list.clientHeight / ROW_HEIGHT);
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
    const from = shown.findIndex((booking) => idOf(booking) === chosen);
    const index = Math.max(0, Math.min(from + step, shown.length - 1));
    chosen = shown[index] ? idOf(shown[index]) : "";
    const lowest = (index + 1) * ROW_HEIGHT - list.clientHeight;
    list.scrollTop = Math.max(lowest, Math.min(list.scrollTop, index * ROW_HEIGHT));
    redraw();
  });
}

/** @param {{start: number, end: number}} span */
const isInView = ({ start, end }) => end > view.start && start < view.start + view.length;

/**
 * @param {number} top how far the list is scrolled
 * @param {number} height
 */
export function drawBookings(top, height) {
  const sought = filter.value.trim().toLowerCase();
  /** @param {Booking} it */
  const matches = (it) => `${idOf(it)} ${it.queue} ${stateOf(it)}`.toLowerCase().includes(sought);
  shown = bookings.filter((it) =>
    sought ? matches(it) : it.risk || !isBooked(it) || it.waves.some(isInView),
  );
  const [booked, waiting] = [isBooked, waits].map((holds) => shown.filter(holds).length);
  const atRisk = shown.filter((it) => it.risk).length;
  const rejected = shown.filter((it) => it.phase === "Rejected").length;
  const counts = `${booked} booked, ${atRisk} at risk, ${waiting} waiting`;
  write(byId("count"), rejected > 0 ? `${counts}, ${rejected} rejected` : counts);

  const rows = byId("rows");
  rows.style.height = `${shown.length * ROW_HEIGHT}px`;
  const first = Math.max(0, Math.floor(top / ROW_HEIGHT) - 1);
  const visible = shown.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 3);
  while (lines.length > visible.length) lines.pop()?.line.remove();
  for (const [index, booking] of visible.entries()) {
    lines[index] ??= addLine();
    fill(lines[index], booking, first + index);
  }
  list.setAttribute("aria-activedescendant", chosen);
  const [namespace, name] = chosen.split("/");
  describe(bookings.find((it) => it.name === name && it.namespace === namespace));
}

function addLine() {
  const [namespace, name] = [element("span", "quiet"), element("span", "")];
  const [bars, note] = [element("div", ""), element("small", "")];
  const label = element("span", "name", namespace, name);
  const line = element("div", "line row", label, element("div", "track", bars, note));
  line.role = "option";
  byId("rows").append(line);
  return { line, namespace, name, bars, note };
}

/**
 * @param {HTMLElement} target
 * @param {string} text
 */
function write(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * @param {ReturnType<typeof addLine>} parts
 * @param {Booking} booking
 * @param {number} index
 */
function fill({ line, namespace, name, bars, note }, booking, index) {
  const wanted = booking.wanted ? [{ start: booking.wanted[0], end: booking.wanted[1] }] : [];
  /** @type {[number, number][]} Parts of the view. Those that would touch are joined. */
  const spans = [];
  for (const { start, end } of [...booking.waves, ...wanted].filter(isInView)) {
    const [from, to, last] = [Math.max(across(start), 0), Math.min(across(end), 1), spans.at(-1)];
    if (last && from < last[1] + 0.003) last[1] = Math.max(last[1], to);
    else spans.push([from, to]);
  }
  while (bars.children.length > spans.length) bars.lastChild?.remove();
  for (const [place, [from, to]] of spans.entries()) {
    const bar = /** @type {HTMLElement} */ (
      bars.children[place] ?? bars.appendChild(element("i", ""))
    );
    bar.className = `span ${toneOf(booking)}`;
    Object.assign(bar.style, { left: `${100 * from}%`, width: `${100 * (to - from)}%` });
  }
  const [before, after] = [spans[0]?.[0] ?? 0, 1 - (spans.at(-1)?.[1] ?? 0)];
  write(note, [booking.summary, booking.reason].filter(Boolean).join(" · "));
  note.style.left = after >= before ? `${100 * (1 - after)}%` : "";
  note.style.right = after >= before ? "" : `${100 * (1 - before)}%`;
  note.hidden = Math.max(before, after) < 0.15;
  write(namespace, `${booking.namespace}/`);
  write(name, booking.name);
  line.style.top = `${index * ROW_HEIGHT}px`;
  Object.assign(line, {
    id: idOf(booking),
    ariaLabel: `${idOf(booking)}, ${stateOf(booking)}, ${booking.summary}`,
    ariaSelected: String(idOf(booking) === chosen),
    ariaPosInSet: String(index + 1),
    ariaSetSize: String(shown.length),
  });
}

/** @param {Booking | undefined} booking */
function describe(booking) {
  // Redrawing would drop the reader's selection, and be read out again.
  const signature = JSON.stringify(booking ?? null);
  if (signature === described) return;
  described = signature;
  if (!booking) {
    const hint = element("p", "quiet", "Choose a booking to see its details.");
    byId("details").replaceChildren(hint);
    return;
  }
  const coming = booking.waves.filter((wave) => wave.end > now());
  const waves = coming.length > 0 ? coming : booking.waves;
  const nodes = Object.entries(waves[0]?.nodes ?? {});
  const amounts = Object.entries(waves[0]?.amounts ?? {});
  const facts = [
    ["Queue", booking.queue],
    ["Wants", booking.summary],
    ["Holds", amounts.map(([name, value]) => `${amount(name, value)} ${name}`).join(", ")],
    ["Nodes", nodes.map(([name, pods]) => `${name} ×${pods}`).join(", ")],
    ["Would fit", booking.earliestFit && moment(seconds(booking.earliestFit))],
    ...waves
      .slice(0, WAVES_LISTED)
      .map(({ pods, start, end }) => [
        pods === 1 ? "1 pod" : `${pods} pods`,
        `${moment(start)} – ${moment(end)}`,
      ]),
    ["And", waves.length > WAVES_LISTED ? `${waves.length - WAVES_LISTED} more` : ""],
  ];
  const terms = facts.flatMap(([term, fact]) =>
    term && fact ? [element("dt", "", term), element("dd", "", fact)] : [],
  );
  byId("details").replaceChildren(
    element("h2", "", idOf(booking)),
    element("p", `verdict ${toneOf(booking)}`, stateOf(booking)),
    element("p", "", retell(booking.risk ?? booking.message)),
    element("dl", "", ...terms),
  );
}
