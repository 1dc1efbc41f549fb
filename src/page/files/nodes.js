// Nodes as rows, for a pool that names them.

import { idOf, toneOf } from "./bookings.js";
import { now } from "./common.js";
import { isInView } from "./view.js";

/** @import { Booking, PoolNode, Wave } from "./common.js" */
/** @import { Row } from "./list.js" */
/** @typedef {PoolNode & {places: {booking: Booking, wave: Wave}[]}} BookedNode */

/**
 * A viewer who may not list the nodes gets those of their own bookings.
 * @param {PoolNode[]} known
 * @param {Booking[]} bookings
 */
export function nodeRows(known, bookings) {
  /** @type {Map<string, BookedNode>} */
  const nodes = new Map(known.map((node) => [node.name, { ...node, places: [] }]));
  for (const booking of bookings) {
    for (const wave of booking.waves) {
      for (const name of Object.keys(wave.nodes ?? {})) {
        if (!nodes.has(name)) nodes.set(name, { name, away: false, maintenance: [], places: [] });
        nodes.get(name)?.places.push({ booking, wave });
      }
    }
  }
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  return [...nodes.values()].sort((a, b) => compare(a.name, b.name)).map(rowOf);
}

/**
 * @param {BookedNode} node
 * @returns {Row & {node: BookedNode}}
 */
function rowOf(node) {
  node.places.sort((a, b) => a.wave.start - b.wave.start);
  const current = node.places.filter(({ wave }) => wave.start <= now() && now() < wave.end);
  const notes = [
    node.away && "away",
    node.maintenance.some(([, end]) => end > now()) && "maintenance",
    ...new Set(current.map(({ booking }) => idOf(booking))),
  ];
  const note = notes.filter(Boolean).join(" · ");
  const look = () => {
    const booked = node.places
      .filter(({ wave }) => isInView(wave))
      .map(({ booking, wave }) => ({ ...wave, tone: toneOf(booking, wave) }));
    const closed = node.maintenance.map(([start, end]) => ({ start, end, tone: "maintenance" }));
    return { prefix: "", name: node.name, note, bars: [...booked, ...closed] };
  };
  return { id: `node:${node.name}`, words: `${node.name} ${note}`.toLowerCase(), look, node };
}
