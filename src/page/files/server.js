// Calls to the page's server.

import { recall, remember, secret } from "./address.js";
import { ZONE } from "./common.js";

export class Refusal extends Error {
  /** @param {{reason?: string, message: string}} body */
  constructor({ reason, message }) {
    super(message);
    this.reason = reason;
  }
}

/** Empty for the server's own. What another tab chooses later does not change it. */
export let chosenNamespace = recall("namespace") || localStorage.getItem("namespace") || "";

/** @param {string} name */
export function chooseNamespace(name) {
  chosenNamespace = name;
  remember("namespace", name);
  localStorage.setItem("namespace", name);
}

/**
 * @param {string} route
 * @param {Record<string, string>} query
 * @param {object} [body] makes it a write
 */
export async function ask(route, query, body) {
  const params = new URLSearchParams({ ...query, zone: ZONE });
  if (chosenNamespace) params.set("namespace", chosenNamespace);
  const headers = new Headers(secret ? { authorization: `Bearer ${secret}` } : {});
  if (body) headers.set("content-type", "application/json");
  const request = {
    method: body ? "POST" : "GET",
    headers,
    body: body ? JSON.stringify(body) : null,
  };
  const response = await fetch(`api/${route}?${params}`, request).catch(() => {
    throw new Error(
      secret
        ? "laycan ui is no longer running"
        : "no answer; your login may have expired, so reload",
    );
  });
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer) return answer;
  throw new Refusal(
    answer?.message
      ? answer
      : { message: `the server answered ${response.status}; reload to log in again` },
  );
}
