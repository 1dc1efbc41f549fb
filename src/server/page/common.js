// The server's data, and how it is fetched and put into words. Times are Unix seconds, and amounts
// are millicores, bytes or devices. Text enters the page only as text nodes.

/**
 * @typedef {[time: number, amount: number][]} Levels
 * @typedef {{bookable: Levels, booked: Levels}} ResourceLoad
 * @typedef {{queue: string, from: string, until: string, headline: string[],
 *   resources: Record<string, ResourceLoad>}} Load
 * @typedef {{start: number, end: number, pods: number, amounts: Record<string, number>,
 *   nodes?: Record<string, number>}} Wave
 * @typedef {{namespace: string, name: string, queue: string, phase: string | null,
 *   reason: string | null, summary: string, message: string, risk: string | null,
 *   earliestFit: string | null, waves: Wave[], wanted: [number, number] | null}} Booking
 * @typedef {{name: string, parent: string | null, status: {path?: string, summary?: string,
 *   conditions?: {type: string, reason: string}[]}}} Queue
 */

/**
 * @param {string} route
 * @param {Record<string, string>} query
 */
export async function ask(route, query) {
  const response = await fetch(`api/${route}?${new URLSearchParams(query)}`).catch(() => {
    throw new Error("laycan ui is no longer running");
  });
  const body = await response.json().catch(() => ({ message: response.statusText }));
  if (!response.ok) throw new Error(body.message);
  return body;
}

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
