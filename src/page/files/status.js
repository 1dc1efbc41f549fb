// Says when what is on show is out of date: by how long, and why.

import { byId, duration, messageOf, now, write } from "./common.js";

/** A question that has had no answer for this many seconds counts as trouble. */
const PATIENCE = 5;

/** @typedef {{silence: string, problem: string, currentAt?: number, askedAt?: number}} Source */

/** @type {Record<"state" | "load", Source>} */
const sources = {
  state: { silence: "no answer from the cluster", problem: "" },
  load: { silence: "no answer from the operator", problem: "" },
};

let listener = () => {};

/** @param {() => void} change is called when trouble begins, and when it ends */
export function onTrouble(change) {
  listener = change;
}

function draw() {
  const isSilent = (/** @type {Source} */ it) => now() - (it.askedAt ?? now()) > PATIENCE;
  const source = Object.values(sources).find((it) => it.problem || isSilent(it));
  const age =
    source?.currentAt && `Not up to date, as of ${duration(now() - source.currentAt)} ago`;
  write(
    byId("trouble"),
    source ? `${age || "Nothing to show yet"}: ${source.problem || source.silence}` : "",
  );
  if (document.body.classList.contains("stale") !== Boolean(source)) listener();
  document.body.classList.toggle("stale", Boolean(source));
}

/**
 * Gives the answer, or undefined if there is none.
 * @template {{trouble?: string | null, age?: number}} Answer
 * @param {keyof typeof sources} name
 * @param {Promise<Answer>} question
 */
export async function watch(name, question) {
  const source = sources[name];
  source.askedAt = now();
  try {
    const answer = await question;
    Object.assign(source, { problem: answer.trouble ?? "", currentAt: now() - (answer.age ?? 0) });
    return answer;
  } catch (error) {
    source.problem = messageOf(error);
    return undefined;
  } finally {
    source.askedAt = undefined;
    draw();
  }
}

setInterval(draw, 1000);
