// The server's data, and how it is put into words. Times are Unix seconds, and amounts are
// millicores, bytes or devices. Text enters the page only as text nodes.

/**
 * @typedef {[time: number, amount: number][]} Levels
 * @typedef {Record<string, string>} Quantities
 * @typedef {{start: number, end: number}} Span
 * @typedef {{bookable: Levels, booked: Levels}} ResourceLoad
 * @typedef {{queue: string, from: string, until: string, headline: string[],
 *   resources: Record<string, ResourceLoad>}} Load
 * @typedef {Span & {request: string, pods: number, amounts: Record<string, number>,
 *   nodes?: Record<string, number>, tick?: number, atRisk?: boolean}} Wave
 * @typedef {{namespace: string, name: string, uid: string, queue: string, queues: string[],
 *   phase: string | null, reason: string | null, summary: string, message: string, ready: boolean,
 *   risk: string | null, earliestFit: string | null, start: string | null, promisedStart?: string,
 *   series: boolean, workload?: {kind: string, name: string}, bookedBy?: string, used?: Quantities,
 *   lent?: Quantities, releaseAt?: string, waves: Wave[], wanted: [number, number] | null}} Booking
 * @typedef {{name: string, away: boolean, maintenance: [number, number][]}} PoolNode
 * @typedef {{left: Quantities, spent: Quantities, booked: Quantities, renews: string}} Budget
 * @typedef {{name: string, parent: string | null, namesNodes: boolean, nodes: PoolNode[],
 *   maintenance: (Span & {name: string})[], status: {path?: string, summary?: string,
 *   used?: Quantities, borrowed?: Quantities, budget?: Budget,
 *   conditions?: {type: string, reason: string}[]}}} Queue
 * @typedef {{queues: Queue[], bookings: Booking[]}} Calendar
 */

export const HOUR = 3600;
export const DAY = 24 * HOUR;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {(Node | string)[]} children
 */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children);
  return made;
}

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * Text that is set anew is laid out again, and read out again.
 * @param {HTMLElement} target
 * @param {string} text
 */
export function write(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export const now = () => Date.now() / 1000;

/** @param {string} text RFC 3339 */
export const seconds = (text) => Date.parse(text) / 1000;

const MOMENT = new Intl.DateTimeFormat(undefined, {
  weekday: "short",
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});
export const ZONE = MOMENT.resolvedOptions().timeZone;

/** @param {number} time */
export const moment = (time) => MOMENT.format(time * 1000);

/**
 * One of the operator's messages, with its times in the reader's zone.
 * @param {string} message
 */
export const retell = (message) =>
  message.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, (time) =>
    Number.isNaN(seconds(time)) ? time : moment(seconds(time)),
  );

/**
 * @param {string} resource
 * @param {number} value
 */
export function amount(resource, value) {
  if (resource === "cpu") return String(value / 1000);
  if (!/^(memory|storage|ephemeral-storage|hugepages-.*)$/.test(resource)) return String(value);
  const power = Math.floor(Math.log2(Math.max(value, 1)) / 10);
  const suffix = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"][power];
  return `${Number((value / 1024 ** power).toFixed(1))}${suffix}`;
}

/** @param {Record<string, number>} amounts */
export const amountsText = (amounts) =>
  Object.entries(amounts)
    .map(([name, value]) => `${amount(name, value)} ${name}`)
    .join(", ");

/**
 * One of a status's quantities, as an amount.
 * @param {string} resource
 * @param {Quantities | undefined} quantities
 */
export function amountIn(resource, quantities) {
  const [, number, letter = "", binary] =
    /^([\d.]+)([mkKMGTPE])?(i)?$/.exec(quantities?.[resource] ?? "0") ?? [];
  const power = letter === "m" ? -1 : letter ? "KMGTPE".indexOf(letter.toUpperCase()) + 1 : 0;
  return Math.round(
    Number(number ?? 0) * (binary ? 1024 : 1000) ** power * (resource === "cpu" ? 1000 : 1),
  );
}

/** @param {number} length */
export function duration(length) {
  const parts = [
    [length / DAY, "d"],
    [(length % DAY) / HOUR, "h"],
    [(length % HOUR) / 60, "m"],
    [length % 60, "s"],
  ];
  return (
    parts
      .map(([count, unit]) => (Number(count) >= 1 ? `${Math.floor(Number(count))}${unit}` : ""))
      .join("") || "0s"
  );
}

/**
 * Seconds by which the reader's clock is ahead of UTC.
 * @param {number} time
 */
export const offsetAt = (time) => -60 * new Date(time * 1000).getTimezoneOffset();

/**
 * As `2027-01-09 18:00:00`, on the reader's clock.
 * @param {number} time
 */
export const localText = (time) =>
  new Date((time + offsetAt(time)) * 1000).toISOString().slice(0, 19).replace("T", " ");
