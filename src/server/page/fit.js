// The form that asks when a request would fit, and gives its YAML. It books nothing.

import { ask, byId, element, messageOf, moment, retell, seconds, ZONE } from "./common.js";
import { show, view } from "./view.js";

/**
 * @typedef {{start: string, end: string, freeUntil: string | null}} Opening
 * @typedef {{subject: string, yaml: string,
 *   fit: {fits: boolean, reason?: string, message?: string, openings: Opening[]}}} Answer
 */

const form = /** @type {HTMLFormElement} */ (byId("fit"));
const queue = /** @type {HTMLSelectElement} */ (byId("fit-queue"));
let asked = 0;

/**
 * @param {string[]} leaves
 * @param {string} preferred
 */
export function offerQueues(leaves, preferred = queue.value) {
  if (leaves.join() !== [...queue.options].map((option) => option.value).join()) {
    queue.replaceChildren(...leaves.map((name) => new Option(name, name)));
  }
  if (leaves.includes(preferred)) queue.value = preferred;
}

export function attendToForm() {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const turn = ++asked;
    const filled = [...form.querySelectorAll("input")].filter((input) => input.value.trim());
    const fields = filled.map((it) => [
      it.name,
      it.type === "number" ? it.valueAsNumber : it.value,
    ]);
    const request = JSON.stringify({ queue: queue.value, ...Object.fromEntries(fields) });
    const parts = await ask("fit", { request, zone: ZONE }).then(report, (error) => [
      element("p", "verdict risk", withLabels(messageOf(error))),
    ]);
    if (turn === asked) byId("answer").replaceChildren(...parts);
  });
}

/**
 * The form is judged as `laycan fit` is, whose errors name flags. What is quoted is the user's.
 * @param {string} message
 */
function withLabels(message) {
  return message.replace(/"(?:[^"\\]|\\.)*"|--([a-z]+)/g, (text, name) => {
    if (!name) return text;
    const label = form.querySelector(`[name=${name}]`)?.closest("label");
    return label?.firstChild?.textContent?.trim() ?? `laycan fit ${text}`;
  });
}

/** @param {Answer} answer */
function report({ subject, fit, yaml }) {
  const verdict = fit.fits
    ? element("p", "verdict Active", `Fits: ${subject}`)
    : element("p", "verdict waiting", `${fit.reason}: ${retell(fit.message ?? "")}`);
  const openings = fit.openings.map(({ start, freeUntil }) => {
    const room = `free until ${freeUntil ? moment(seconds(freeUntil)) : "the horizon"}`;
    const button = element(
      "button",
      "",
      moment(seconds(start)),
      element("small", "quiet", ` ${room}`),
    );
    button.addEventListener("click", () => show(seconds(start) - view.length / 4));
    return button;
  });
  const copy = element("button", "", "Copy the YAML");
  copy.addEventListener("click", async () => {
    const copied = navigator.clipboard.writeText(yaml);
    copy.textContent = await copied.then(
      () => "Copied",
      () => "Select it to copy it",
    );
  });
  return [verdict, ...openings, element("pre", "", yaml), copy];
}
