// The answer to the form, which follows what is typed, and the button that books it.

import { idOf } from "./bookings.js";
import { byId, element, inputById, messageOf, moment, retell, seconds, write } from "./common.js";
import { cursor } from "./cursor.js";
import { tell } from "./details.js";
import { invalidField, readFields, setTime, withLabels } from "./fields.js";
import { chooseRow } from "./list.js";
import { ask, Refusal } from "./server.js";
import { reveal } from "./view.js";

/**
 * @typedef {{start: string, end: string, freeUntil: string | null}} Opening
 * @typedef {{subject: string, yaml: string, warning: string | null, waits: boolean,
 *   fit: {fits: boolean, reason?: string, message?: string, openings: Opening[]}}} Answer
 */

const TYPING_MILLISECONDS = 250;
const RENEW_MILLISECONDS = 2000;

const button = /** @type {HTMLButtonElement} */ (byId("book"));
/** @type {Answer | undefined} To the fields as they are now. */
let answer;
/** @type {number | undefined} */
let timer;
/** Counts the edits, so that an answer to an earlier one is dropped. */
let edits = 0;
let isBooking = false;
/** For the YAML, since `kubectl apply` takes no generateName. */
let madeUpName = "";
let redraw = () => {};

/** The fields have changed, so the answer no longer holds. */
export function askAnew() {
  edits++;
  madeUpName = `booking-${Math.random().toString(36).slice(2, 7)}`;
  draw(undefined, []);
  clearTimeout(timer);
  timer = setTimeout(askNow, TYPING_MILLISECONDS);
}

/** The calendar has changed, so the answer may have. */
export function renewAnswer() {
  timer ??= setTimeout(askNow, answer ? RENEW_MILLISECONDS : 0);
}

/**
 * @param {number} start
 * @param {number} [end]
 */
export function pickTime(start, end) {
  setTime(start, end);
  askAnew();
}

async function askNow() {
  const [turn, fields, invalid] = [edits, readFields(), invalidField()];
  timer = undefined;
  if (invalid) return draw(undefined, [element("p", "verdict risk", withLabels(invalid))]);
  if (!fields) return;
  try {
    const found = await ask("fit", { name: madeUpName, ...fields });
    if (turn === edits) draw(found, report(found));
  } catch (error) {
    if (turn === edits) draw(undefined, [element("p", "verdict risk", explain(error))]);
  }
}

/** @param {unknown} error */
const explain = (error) =>
  error instanceof Refusal && error.reason === "Malformed"
    ? withLabels(error.message)
    : messageOf(error);

/**
 * @param {Answer | undefined} found
 * @param {HTMLElement[]} parts
 */
function draw(found, parts) {
  if (found) write(byId("yaml"), found.yaml);
  answer = found;
  // An answer that stays the same keeps the focus, and is not read out again.
  if (parts.map((it) => it.textContent).join("") !== byId("answer").textContent)
    byId("answer").replaceChildren(...parts);
  byId("manifest").hidden = !found;
  button.disabled = isBooking || !(found?.fit.fits || found?.waits);
  write(button, found?.waits ? "Join the waitlist" : "Book");
  const first = found?.fit.fits ? found.fit.openings[0] : undefined;
  cursor.span = first && { start: seconds(first.start), end: seconds(first.end) };
  redraw();
}

/** @param {Answer} found */
function report({ subject, fit, warning }) {
  const from = fit.openings[0] ? `, from ${moment(seconds(fit.openings[0].start))}` : "";
  const verdict = fit.fits
    ? element("p", "verdict running", `Fits: ${subject}${from}`)
    : element("p", "verdict waiting", `${fit.reason}: ${retell(fit.message ?? "")}`);
  const openings = fit.openings.map(({ start, end, freeUntil }) => {
    const room = ` free until ${freeUntil ? moment(seconds(freeUntil)) : "the horizon"}`;
    const opening = element("button", "", moment(seconds(start)), element("small", "quiet", room));
    opening.type = "button";
    opening.addEventListener("click", () => {
      reveal(seconds(start));
      pickTime(seconds(start), seconds(end));
      byId("fit-queue").focus({ preventScroll: true });
    });
    return opening;
  });
  return [
    ...(warning ? [element("p", "verdict waiting", withLabels(warning))] : []),
    verdict,
    ...openings,
  ];
}

/** @param {() => void} onChoice */
async function book(onChoice) {
  // A yes that has turned into a no meanwhile is withdrawn, and does not wait unnoticed.
  const waitlist = Boolean(answer?.waits);
  [isBooking, button.disabled] = [true, true];
  try {
    const made = await ask("book", {}, { ...readFields(), waitlist });
    if (made.granted) tell(`Booked: ${made.name} is ${made.message}`, "running");
    else if (waitlist)
      tell(
        `${made.name} waits, and is booked whenever room comes free, unless you cancel it`,
        "waiting",
      );
    else tell(`Not booked: ${made.reason}: ${made.message}`, "risk");
    if (made.start) reveal(seconds(made.start));
    if (made.granted || waitlist) {
      inputById("name").value = "";
      chooseRow(idOf(made));
      onChoice();
    }
  } catch (error) {
    tell(explain(error), "risk");
  }
  isBooking = false;
  askAnew();
}

/**
 * @param {() => void} onAnswer
 * @param {() => void} onChoice
 */
export function attendToForm(onAnswer, onChoice) {
  redraw = onAnswer;
  byId("fit").addEventListener("input", askAnew);
  byId("fit").addEventListener("submit", (event) => event.preventDefault());
  button.addEventListener("click", () => book(onChoice));
  byId("copy").addEventListener("click", async () => {
    await navigator.clipboard.writeText(byId("yaml").textContent ?? "").then(
      () => tell("Copied", "running"),
      () => tell("Select the text to copy it", "waiting"),
    );
    // The next copy gets another name.
    askAnew();
  });
}
