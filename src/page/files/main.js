// Keeps the page in step with the cluster, and joins its parts.

import { attendToActions, offerActions } from "./actions.js";
import { recall, remember } from "./address.js";
import { drawAxis } from "./axis.js";
import { bookingRows, inView } from "./bookings.js";
import { drawCharts, firstChart, readTheme, setLoad, sizeCharts } from "./charts.js";
import { byId, inputById, now, seconds, write } from "./common.js";
import { followKeys, followPointer } from "./cursor.js";
import { drawDetails, tell } from "./details.js";
import { offerQueues } from "./fields.js";
import { askAnew, attendToForm, pickTime, renewAnswer } from "./form.js";
import { attendToList, chooseRow, chosenRow, drawList, measureList } from "./list.js";
import { nodeRows } from "./nodes.js";
import { drawFree, drawOverview } from "./overview.js";
import {
  attendToQueues,
  bookingsWithin,
  chosenPath,
  chosenQueue,
  drawQueues,
  isWithin,
  leaves,
  setQueues,
} from "./queues.js";
import { ask, chooseNamespace, chosenNamespace } from "./server.js";
import { onTrouble, watch } from "./status.js";
import { scopeUsage } from "./usage.js";
import { limit, steer } from "./view.js";

/** @import { Calendar, Load } from "./common.js" */

const POLL_MILLISECONDS = 1000;
const LONGEST_POLL_MILLISECONDS = 5000;
/** Others' bookings, which a tenant cannot watch, show within this many seconds. */
const OPERATOR_SECONDS = 5;
const IDLE_SECONDS = 60;

/** @type {Calendar} */
let calendar = { queues: [], bookings: [] };
/** @type {Load | undefined} */
let load;
/** @type {ReturnType<typeof bookingRows>} */
let bookings = [];
/** @type {ReturnType<typeof nodeRows> | undefined} Set while the rows are of nodes. */
let nodes;
let loadedAt = 0;
let isLoading = false;
let isFrameDue = false;

function drawFrame() {
  isFrameDue = false;
  // All measuring comes before any drawing, so that a frame is laid out once.
  const [width, listSize] = [byId("axis").clientWidth, measureList()];
  sizeCharts();
  const ticks = drawAxis(width);
  drawCharts(ticks);
  drawFree(firstChart(), ticks);
  const sought = recall("filter").trim().toLowerCase();
  const matches = (/** @type {{words: string}} */ row) => row.words.includes(sought);
  const ofNodes = nodes?.filter(matches);
  const { shown, count } = ofNodes
    ? { shown: ofNodes, count: `${ofNodes.length} nodes` }
    : inView(bookings.filter(matches));
  write(byId("count"), count);
  drawList(shown, listSize);
}

function redraw() {
  if (!isFrameDue) requestAnimationFrame(drawFrame);
  isFrameDue = true;
}

function showChosenRow() {
  const isChosen = (/** @type {{id: string}} */ row) => row.id === chosenRow();
  const [booking] = bookingRows(
    calendar.bookings.filter((it) => `${it.namespace}/${it.name}` === chosenRow()),
  );
  drawDetails(booking ?? nodes?.find(isChosen));
  offerActions(booking?.booking);
  redraw();
}

function present() {
  const [queue, path] = [chosenQueue(), chosenPath()];
  const [root, own] = [path[0], bookingsWithin(calendar.bookings, queue)];
  const isByNode = Boolean(root?.namesNodes && recall("rows") === "nodes");
  bookings = bookingRows(own);
  nodes =
    root && isByNode
      ? nodeRows(root.nodes, bookingsWithin(calendar.bookings, root.name))
      : undefined;
  Object.assign(byId("by-node"), { hidden: !root?.namesNodes, ariaPressed: String(isByNode) });
  setLoad(load?.queue === queue ? load : undefined, own, root?.maintenance ?? []);
  drawQueues();
  drawOverview(path, firstChart());
  scopeUsage({ resource: firstChart()?.resource, includes: (name) => isWithin(name, queue) });
  showChosenRow();
}

/** Gets the chosen queue's totals. If that fails the last stay, with a warning. */
async function reload() {
  if (isLoading) return;
  const queue = chosenQueue();
  [isLoading, loadedAt] = [true, now()];
  const hasCapacity = chosenPath().at(-1)?.status.path;
  const found = await watch("load", hasCapacity ? ask("load", { queue }) : Promise.resolve({}));
  isLoading = false;
  if (queue !== chosenQueue()) return reload();
  if (found) load = hasCapacity ? found : undefined;
  if (load) limit(seconds(load.from), seconds(load.until));
  present();
  renewAnswer();
}

async function follow() {
  /** @type {Record<string, string>} */
  let known = {};
  for (;;) {
    const began = performance.now();
    const state = await watch("state", ask("state", known));
    known = state ? { revision: state.revision } : {};
    if (state) take(state);
    else if (loadedAt === 0)
      write(byId("queue"), "If you may see only your own namespace, enter it in the form");
    // A large calendar that keeps changing gets at most a fifth of the time, and a hidden tab none.
    const pause = Math.min(4 * (performance.now() - began), LONGEST_POLL_MILLISECONDS);
    await new Promise((resume) => setTimeout(resume, Math.max(pause, POLL_MILLISECONDS)));
    await new Promise(requestAnimationFrame);
  }
}

/** @param {{namespace: string, allNamespaces: boolean, asksTheOperator: boolean, calendar: Calendar | null}} state */
function take(state) {
  inputById("namespace").placeholder = state.namespace;
  write(
    byId("scope"),
    state.allNamespaces
      ? "All namespaces"
      : `Totals count everyone; only namespace ${state.namespace} is named`,
  );
  if (state.calendar) {
    calendar = state.calendar;
    setQueues(calendar);
    if (offerQueues(leaves(), (leaf) => loadedAt > 0 || isWithin(leaf, chosenQueue()))) askAnew();
    present();
    loadedAt = Math.min(loadedAt, 1);
  }
  if (now() > loadedAt + (state.asksTheOperator ? OPERATOR_SECONDS : IDLE_SECONDS)) reload();
}

/** So that what is picked on a queue's calendar is booked in that queue. */
const offerChosenQueue = () => offerQueues(leaves(), (leaf) => isWithin(leaf, chosenQueue()));

/** @type {typeof pickTime} */
function pick(start, end) {
  offerChosenQueue();
  pickTime(start, end);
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

function attendToChoices() {
  const [filter, namespace] = [inputById("filter"), inputById("namespace")];
  [filter.value, namespace.value] = [recall("filter"), chosenNamespace];
  filter.addEventListener("input", () => {
    remember("filter", filter.value);
    redraw();
  });
  namespace.addEventListener("input", () => chooseNamespace(namespace.value.trim()));
  byId("by-node").addEventListener("click", () => {
    remember("rows", nodes ? "" : "nodes");
    present();
  });
  byId("close").addEventListener("click", () => {
    tell("");
    chooseRow("");
    showChosenRow();
  });
  attendToList(redraw, () => {
    tell("");
    showChosenRow();
  });
  attendToQueues(() => {
    offerChosenQueue();
    askAnew();
    present();
    reload();
  });
}

addEventListener("resize", redraw);
steer(redraw);
followPointer(redraw, pick);
followKeys(redraw, pick, () => firstChart()?.excess ?? []);
attendToChoices();
attendToActions();
attendToForm(redraw, showChosenRow);
onTrouble(askAnew);
attendToTheme();
follow();
