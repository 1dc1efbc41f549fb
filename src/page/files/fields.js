// The fields of the form, as a request.

import { byId, duration, HOUR, inputById, localText, now, offsetAt } from "./common.js";

const form = /** @type {HTMLFormElement} */ (byId("fit"));
const queue = /** @type {HTMLSelectElement} */ (byId("fit-queue"));

/** @param {string} name */
const field = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/**
 * @param {string[]} leaves
 * @param {(leaf: string) => boolean} isPreferred The choice moves to such a one, unless it is one.
 * @returns whether it has moved
 */
export function offerQueues(leaves, isPreferred) {
  const before = leaves.includes(queue.value) ? [queue.value] : [];
  if (leaves.join() !== [...queue.options].map((option) => option.value).join()) {
    queue.replaceChildren(...leaves.map((name) => new Option(name, name)));
  }
  const choices = [...before, ...leaves];
  queue.value = choices.find(isPreferred) ?? choices[0] ?? "";
  return queue.value !== (before[0] ?? "");
}

/** @param {HTMLInputElement} input */
function readValue(input) {
  if (input.type === "checkbox") return input.checked;
  if (input.type === "number") return input.valueAsNumber;
  return "list" in input.dataset ? input.value.split(",").map((it) => it.trim()) : input.value;
}

/** Undefined until there is a queue. */
export function readFields() {
  const filled = [...form.querySelectorAll("input")].filter((it) => it.name && it.value.trim());
  const request = {
    queue: queue.value,
    ...Object.fromEntries(filled.map((it) => [it.name, readValue(it)])),
  };
  const name = inputById("name").value.trim();
  return queue.value ? { request: JSON.stringify(request), ...(name ? { name } : {}) } : undefined;
}

/** The field that the browser can tell is wrong, and why. */
export function invalidField() {
  const input = [...form.querySelectorAll("input")].find((it) => !it.validity.valid);
  return input && `--${input.name}: ${input.validationMessage}`;
}

/**
 * @param {number} start
 * @param {number} [end]
 */
export function setTime(start, end) {
  for (const name of ["at", "after", "by", "every", "until"]) field(name).value = "";
  field("start-early").checked = false;
  const from = Math.max(Math.round(start), Math.floor(now()));
  // Near a change of the clocks, the same time of day may come twice.
  const isClear = offsetAt(from - 2 * HOUR) === offsetAt(from + 2 * HOUR);
  if (start <= now()) field("at").value = "now";
  else
    field("at").value = isClear
      ? localText(from).replace(/:00$/, "")
      : new Date(from * 1000).toISOString();
  if (end) field("for").value = duration(Math.max(60, Math.round((end - from) / 60) * 60));
}

/**
 * The form is judged as `laycan fit` is, whose errors name flags. What is quoted is the user's.
 * @param {string} message
 */
export function withLabels(message) {
  return message.replace(/"(?:[^"\\]|\\.)*"| or --resource|--([a-z-]+)/g, (text, name) => {
    if (!name) return text.startsWith('"') ? text : "";
    return (
      form.querySelector(`[name="${name}"]`)?.closest("label")?.firstChild?.textContent?.trim() ??
      `laycan book ${text}`
    );
  });
}
