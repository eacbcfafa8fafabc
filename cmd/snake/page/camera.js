// The camera rides on the player's snake, and otherwise watches another.

import { distance } from "./body.js";

/** @import { ID } from "./throng.js" */
/** @import { World } from "./world.js" */

// The peer sees beyond the screen's corners, so that nothing appears on it suddenly. A
// spectator needs more room, since it tells the server where it is only once a second.
const MARGIN = 10;
const SPECTATOR_MARGIN = 25;
/** How far above the middle of the screen a watched snake is, clear of the menu, as a share of the view. */
const LIFT = 0.16;

export class Camera {
  x = 0;
  y = 0;
  /** The distance from the middle of the screen to its corners, in metres. */
  view = 34;
  /**
   * Whom it watches while the player is dead.
   * @type {ID | undefined}
   */
  watching;
  #playing = false;
  #viewRadius = 0;

  /** @param {World} world */
  constructor(world) {
    this.world = world;
  }

  get following() {
    return this.#playing ? this.world.peer.id : this.watching;
  }

  /** The snake that it follows, or where the leaderboard has one that is out of view. */
  get subject() {
    const { snakes, leaders } = this.world;
    const snake = snakes.find(({ id }) => id === this.following);
    return snake ? { name: snake.name, x: snake.head.x, y: snake.head.y, view: snake.size.view } : leaders.find(({ id }) => id === this.following);
  }

  watchNext() {
    const { leaders } = this.world;
    this.watching = leaders[(leaders.findIndex(({ id }) => id === this.watching) + 1) % leaders.length]?.id;
  }

  /**
   * @param {boolean} playing
   * @param {number} seconds
   */
  update(playing, seconds) {
    const { peer } = this.world;
    this.#playing = playing;
    if (!this.subject) this.watchNext();
    const subject = this.subject;
    if (subject) {
      const cut = playing || distance(subject, this) > this.view;
      const ease = cut ? 1 : 1 - Math.exp(-4 * seconds);
      this.x += (subject.x - this.x) * ease;
      this.y += (subject.y + (playing ? 0 : LIFT * this.view) - this.y) * ease;
      if ("view" in subject) this.view += (subject.view - this.view) * (1 - Math.exp(-2 * seconds));
    }
    peer.setCamera({ position: this });
    // Each change of the radius costs the server a round, so it moves in steps.
    const viewRadius = 5 * Math.ceil(this.view / 5) + (playing ? MARGIN : SPECTATOR_MARGIN);
    if (viewRadius !== this.#viewRadius) peer.setViewRadius((this.#viewRadius = viewRadius));
  }
}
