// Keeps the page in step with the cluster, and draws the tree of queues.

import { attendToBookings, drawBookings, setBookings } from "./bookings.js";
import { drawCharts, followPointer, readTheme, setLoad, sizeCharts } from "./charts.js";
import { ask, byId, element, messageOf, now, seconds } from "./common.js";
import { attendToForm, offerQueues } from "./fit.js";
import { drawAxis, limit, steer } from "./view.js";

/** @import { Booking, Load, Queue } from "./common.js" */

const POLL_MILLISECONDS = 1000;
/** Others' bookings, which a tenant cannot watch, show within this many seconds. */
const OPERATOR_SECONDS = 5;
const IDLE_SECONDS = 60;

/** @type {{queues: Queue[], bookings: Booking[]}} */
let calendar = { queues: [], bookings: [] };
/** @type {Load | undefined} */
let load;
const troubles = { state: "", load: "" };
let loadedAt = 0;
let isDue = false;

function redraw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    // All measuring comes before any drawing, so that a frame is laid out once.
    const width = byId("axis").clientWidth;
    const { scrollTop, clientHeight } = byId("bookings");
    sizeCharts();
    drawCharts(drawAxis(width));
    drawBookings(scrollTop, clientHeight);
  });
}

/**
 * @param {keyof typeof troubles} source
 * @param {string} message
 */
function complain(source, message) {
  troubles[source] = message;
  const text = troubles.state || troubles.load;
  if (byId("trouble").textContent !== text) byId("trouble").textContent = text;
}

/** @param {Queue} queue */
const pathOf = (queue) => (queue.status.path ?? queue.name).split("/");

/** The queue that the address names, or else the first root. */
function chosenQueue() {
  const named = calendar.queues.find(({ name }) => `#${name}` === location.hash);
  return (named ?? calendar.queues.find((queue) => !queue.parent))?.name ?? "";
}

function leaves() {
  const parents = new Set(calendar.queues.map((queue) => queue.parent));
  return calendar.queues.map((queue) => queue.name).filter((name) => !parents.has(name));
}

function drawQueues() {
  const [tree, chosen] = [byId("queues"), chosenQueue()];
  const key = (/** @type {Queue} */ queue) => pathOf(queue).join(" ");
  const queues = calendar.queues.toSorted((a, b) => (key(a) < key(b) ? -1 : 1));
  // The buttons stay, so that an update takes neither the focus nor a click from them.
  while (tree.children.length > queues.length) tree.lastChild?.remove();
  queues.forEach((queue, index) => {
    const button =
      tree.querySelectorAll("button")[index] ?? tree.appendChild(element("button", "queue"));
    const reason = queue.status.conditions?.find(({ type }) => type === "Ready")?.reason;
    const notes = [queue.status.summary, reason !== "Open" && reason].filter(Boolean);
    button.replaceChildren(
      element("b", "", queue.name),
      element("span", "quiet", notes.join(" · ")),
    );
    button.style.setProperty("--depth", String(pathOf(queue).length - 1));
    Object.assign(button, { value: queue.name, ariaCurrent: String(queue.name === chosen) });
  });
  byId("queue").textContent = chosen || "There are no queues";
  offerQueues(leaves());
}

/** Shows the chosen queue: its bookings at once, and its totals when they come. */
async function present() {
  const queue = chosenQueue();
  const known = new Map(calendar.queues.map((it) => [it.name, pathOf(it).includes(queue)]));
  // One whose queue does not exist is shown everywhere, rather than nowhere.
  const bookings = calendar.bookings.filter((booking) => known.get(booking.queue) ?? true);
  setBookings(bookings);
  drawQueues();
  redraw();
  loadedAt = now();
  const outcome = queue ? await ask("load", { queue }).catch(messageOf) : "";
  if (queue !== chosenQueue()) return;
  complain("load", typeof outcome === "string" ? outcome : "");
  load = typeof outcome === "string" ? undefined : outcome;
  if (load) limit(seconds(load.from), seconds(load.until));
  setLoad(load, bookings);
  redraw();
}

async function follow() {
  /** @type {Record<string, string>} */
  let known = {};
  for (;;) {
    try {
      const state = await ask("state", known);
      known = { revision: state.revision };
      complain("state", state.trouble ? `Not up to date: ${state.trouble}` : "");
      byId("scope").textContent = state.allNamespaces
        ? "All namespaces"
        : `Totals count everyone; only namespace ${state.namespace} is named`;
      calendar = state.calendar ?? calendar;
      const reloadAfter = state.asksTheOperator ? OPERATOR_SECONDS : IDLE_SECONDS;
      if (state.calendar || now() > loadedAt + reloadAfter) await present();
    } catch (error) {
      known = {};
      complain("state", `Not up to date: ${messageOf(error)}`);
    }
    await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
  }
}

function attendToTheme() {
  const theme = /** @type {HTMLSelectElement} */ (byId("theme"));
  const apply = () => {
    document.documentElement.style.colorScheme = theme.value;
    localStorage.setItem("theme", theme.value);
    readTheme();
    redraw();
  };
  theme.value = localStorage.getItem("theme") ?? theme.value;
  theme.addEventListener("change", apply);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", apply);
  apply();
}

byId("queues").addEventListener("click", ({ target }) => {
  location.hash = /** @type {Element} */ (target).closest("button")?.value ?? location.hash;
});
addEventListener("hashchange", () => {
  offerQueues(leaves(), chosenQueue());
  present();
});
addEventListener("resize", redraw);
steer(redraw);
followPointer(redraw);
attendToBookings(redraw);
attendToForm();
attendToTheme();
follow();
