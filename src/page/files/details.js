// All that is known of the chosen booking or node.

import { currentWaves, idOf, stateOf, stateWords } from "./bookings.js";
import { amountsText, byId, element, moment, now, retell, seconds } from "./common.js";

/** @import { Booking, Quantities, Span } from "./common.js" */
/** @import { BookedNode } from "./nodes.js" */
/** @typedef {[term: string, fact: string | false | null | undefined]} Fact */

const MOST_LISTED = 16;

/** @param {Span} span */
const spanText = ({ start, end }) => `${moment(start)} – ${moment(end)}`;
/** @param {string | null | undefined} time */
const timeText = (time) => time && moment(seconds(time));
/** @param {Quantities | undefined} all */
const quantitiesText = (all) =>
  Object.entries(all ?? {})
    .map(([name, quantity]) => `${quantity} ${name}`)
    .join(", ");

/** @param {string[]} items */
function some(items) {
  const more = items.length > MOST_LISTED ? [`and ${items.length - MOST_LISTED} more`] : [];
  return [...items.slice(0, MOST_LISTED), ...more];
}

/** @param {Fact[]} facts */
const definitions = (facts) =>
  element(
    "dl",
    "",
    ...facts.flatMap(([term, fact]) =>
      fact ? [element("dt", "", term), element("dd", "", fact)] : [],
    ),
  );

/** @param {Booking} it */
function ofBooking(it) {
  const waves = currentWaves(it);
  const holds = waves.map((wave) => {
    const nodes = some(Object.keys(wave.nodes ?? {})).join(", ");
    const pods = wave.pods === 1 ? "1 pod" : `${wave.pods} pods`;
    return `${wave.request}: ${pods}, ${amountsText(wave.amounts)}\n${spanText(wave)}${nodes && `\non ${nodes}`}`;
  });
  const later = it.waves.filter(({ tick }) => (tick ?? 0) > (waves[0]?.tick ?? 0));
  const ticks = (/** @type {typeof waves} */ all) => [
    ...new Set(all.flatMap(({ tick }) => tick ?? [])),
  ];
  return [
    element("h2", "", idOf(it)),
    element("p", `verdict ${it.risk ? "risk" : stateOf(it)}`, stateWords(it)),
    ...[it.risk, !it.ready && it.message].flatMap((text) =>
      text ? element("p", "", retell(text)) : [],
    ),
    definitions([
      ["Queue", it.queue],
      ["For", it.workload && `${it.workload.kind} ${it.workload.name}, which it follows`],
      ["Booked by", it.bookedBy],
      ["Promised", it.workload && timeText(it.promisedStart)],
      ["Wants", !it.ready && it.summary],
      ["Would fit", timeText(it.earliestFit)],
      ["Holds", some(holds).join("\n")],
      ["Then", later.length > 0 && `${ticks(later).length} more occurrences`],
      ["At risk", some(ticks(it.waves.filter((wave) => wave.atRisk)).map(moment)).join("\n")],
      ["Uses", it.phase === "Active" && (quantitiesText(it.used) || "nothing")],
      ["Lends", quantitiesText(it.lent)],
      ["Ends if idle", timeText(it.releaseAt)],
      ["Pods' label", !it.workload && `laycan.dev/reservation=${it.name}`],
    ]),
  ];
}

/** @param {BookedNode} node */
function ofNode({ name, away, maintenance, places }) {
  const coming = places.filter(({ wave }) => wave.end > now());
  const booked = coming.map(
    ({ booking, wave }) => `${idOf(booking)} ×${wave.nodes?.[name]}\n${spanText(wave)}`,
  );
  return [
    element("h2", "", name),
    definitions([
      ["State", away && "away"],
      ["Maintenance", maintenance.map(([start, end]) => spanText({ start, end })).join("\n")],
      ["Booked", some(booked).join("\n") || "nothing"],
    ]),
  ];
}

/** @param {{booking?: Booking, node?: BookedNode} | undefined} row */
export function drawDetails(row) {
  const fresh = element(
    "div",
    "",
    ...(row?.booking ? ofBooking(row.booking) : row?.node ? ofNode(row.node) : []),
  );
  // Redrawing would drop the reader's selection, and be read out again.
  if (fresh.textContent !== byId("details").textContent)
    byId("details").replaceChildren(...fresh.childNodes);
  byId("panel").hidden = !row && !byId("outcome").textContent;
}

/**
 * Says what came of something that the viewer did.
 * @param {string} message
 * @param {string} tone
 */
export function tell(message, tone = "") {
  Object.assign(byId("outcome"), { textContent: message, className: `verdict ${tone}` });
  if (!message) return;
  byId("panel").hidden = false;
  byId("outcome").scrollIntoView({ block: "nearest" });
}
