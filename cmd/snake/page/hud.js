// The menu, the leaderboard and the news. Names are other people's text, and go into the page only as text.

import { coloursOf } from "./draw.js";

/** @import { ID } from "./throng.js" */
/** @import { Leader } from "./world.js" */

/** @typedef {{ id: ID, name: string, score: number, cause: "snake" | "wall" | "rest", killer?: ID, killerName?: string }} Death */

const MAX_NEWS = 4;

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} tag
 * @param {(Node | string)[]} children
 */
function make(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/**
 * Shows some text in an element, or hides the element.
 * @param {string} id
 * @param {string | undefined} text
 */
function show(id, text) {
  const shown = element(id);
  shown.hidden = text === undefined;
  if (shown.textContent !== (text ?? "")) shown.textContent = text ?? "";
}

/** @param {Death} death */
function fateOf({ cause, killerName = "" }) {
  return { snake: [" ran into ", make("bdi", killerName)], wall: [" hit the wall"], rest: [" stood still too long"] }[cause];
}

export class Hud {
  /** @type {Leader[] | undefined} */
  #leaders;

  /**
   * Opens the menu for playing.
   * @param {ID} ownID
   * @param {{ play: (name: string) => void, watchNext: () => void }} actions
   */
  constructor(ownID, { play, watchNext }) {
    this.ownID = ownID;
    const name = /** @type {HTMLInputElement} */ (element("name"));
    name.value = sessionStorage.getItem("name") ?? "";
    element("menu").onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("name", name.value);
      play(name.value);
    };
    element("next").onclick = watchNext;
    element("entry").removeAttribute("disabled");
    show("verdict", "Eat to grow and see farther. Touch another snake, and you are food.");
  }

  /** @param {Death} death */
  announce(death) {
    const news = element("news");
    news.append(make("li", make("bdi", death.name), ...fateOf(death)));
    if (news.children.length > MAX_NEWS) news.children[0].remove();
    if (death.id === this.ownID) {
      show("title", `You scored ${death.score}`);
      element("verdict").replaceChildren("You", ...fateOf(death), ".");
    }
  }

  /** @param {{ score: number | undefined, watched: string | undefined, leaders: Leader[], connected: boolean }} state the score is undefined while spectating */
  update({ score, watched, leaders, connected }) {
    const playing = score !== undefined;
    const died = !playing && element("menu").hidden;
    element("menu").hidden = playing;
    if (died) element("play").focus(); // Enter plays again.
    element("boost").hidden = !playing;
    element("watching").hidden = watched === undefined;
    show("watched", watched);
    show("score", score?.toString());
    show("notice", connected ? undefined : "The host does not answer. Reconnecting…");
    if (leaders === this.#leaders) return;
    this.#leaders = leaders;
    element("board").hidden = leaders.length === 0;
    element("leaders").replaceChildren(
      ...leaders.map(({ id, name, score }) => {
        const line = make("li", make("bdi", name), String(score));
        line.style.setProperty("--colour", coloursOf(id).main);
        line.classList.toggle("own", id === this.ownID);
        return line;
      }),
    );
  }
}

/**
 * Says why the game cannot go on.
 * @param {Error} error
 */
export function showFailure(error) {
  show("title", "Not connected");
  show("verdict", `${error.message}. Reload the page to try again.`);
  element("menu").hidden = false;
  element("entry").hidden = element("watching").hidden = element("notice").hidden = true;
}
