// What is on show, kept after the # of the address, so that a reload or a link brings it back.

/** Browsers limit how often the address may change. */
const SAVE_MILLISECONDS = 200;

const hash = location.hash.slice(1);
const params = new URLSearchParams(hash.includes("=") ? hash : { queue: hash });
/** @type {number | undefined} */
let timer;

const save = () => history.replaceState(null, "", `#${params}`);

/** @param {string} key */
export const recall = (key) => params.get(key) ?? "";

/**
 * @param {string} key
 * @param {string} value
 */
export function remember(key, value) {
  if (value) params.set(key, value);
  else params.delete(key);
  clearTimeout(timer);
  timer = setTimeout(save, SAVE_MILLISECONDS);
}

// The secret leaves the address, which people pass on. A cookie would go to every port of this host.
if (params.has("secret")) {
  localStorage.setItem("secret", recall("secret"));
  params.delete("secret");
  save();
}
export const secret = localStorage.getItem("secret");

addEventListener("hashchange", () => location.reload());
