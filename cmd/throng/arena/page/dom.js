/** @param {string} id */
export const $ = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(id: string, text: string) => void} */
export function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}
