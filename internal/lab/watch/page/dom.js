/** @param {string} id */
export const $ = id => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const $canvas = id => /** @type {HTMLCanvasElement} */ ($(id));

/** @type {(id: string, words: string) => void} */
export function set(id, words) {
  if ($(id).textContent !== words) $(id).textContent = words;
}
