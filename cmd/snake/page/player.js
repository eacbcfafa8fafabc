// The player's own snake. It moves here at once, and the server says whether it lives.

import { BOOSTING, distance, extendBody, sizeOf } from "./body.js";

/** @import { Peer, State } from "./throng.js" */
/** @import { Arena, Head, Point, Size } from "./body.js" */
/** @import { Controls } from "./controls.js" */

export class Player {
  /**
   * Where the server put the snake, and it has gone since.
   * @type {Head | undefined}
   */
  head;
  playing = false;
  /** @type {Point} */
  #lastPoint = { x: Infinity, y: Infinity };
  #bounds = 0;

  /**
   * @param {Peer} peer
   * @param {Arena} arena
   */
  constructor(peer, arena) {
    this.peer = peer;
    this.arena = arena;
  }

  /** @param {State} state */
  place({ x, y, yaw }) {
    this.head = { x, y, yaw, flags: 0 };
  }

  /**
   * @param {Controls} controls
   * @param {number} seconds
   */
  update(controls, seconds) {
    const size = sizeOf(this.peer, this.peer.id);
    const playing = Boolean(size && this.head);
    if (playing !== this.playing) {
      this.playing = playing;
      this.peer.setSpectator(!playing);
      controls.release();
      if (!playing) this.head = undefined;
    }
    if (size && this.head) this.#move(this.head, size, controls, seconds);
  }

  /**
   * @param {Head} head
   * @param {Size} size
   * @param {Controls} controls
   * @param {number} seconds
   */
  #move(head, size, controls, seconds) {
    const { peer, arena } = this;
    const wrap = (/** @type {number} */ angle) => Math.atan2(Math.sin(angle), Math.cos(angle));
    const most = arena.turnRate * seconds;
    head.yaw = wrap(head.yaw + Math.max(-most, Math.min(wrap((controls.course ?? head.yaw) - head.yaw), most)));
    head.flags = controls.boosting && size.score > 0 ? BOOSTING : 0;
    const speed = head.flags ? arena.boostSpeed : arena.cruiseSpeed;
    const vx = speed * Math.cos(head.yaw), vy = speed * Math.sin(head.yaw);
    head.x += vx * seconds;
    head.y += vy * seconds;
    peer.setState({ ...head, vx, vy });

    if (distance(head, this.#lastPoint) >= arena.pointSpacing) {
      this.#lastPoint = { x: head.x, y: head.y };
      extendBody(peer, arena, head, size.length);
    }
    // With bounds that hold its tail, it is shown to whoever is near any part of it.
    const bounds = 10 * Math.ceil(size.length / 10);
    if (bounds !== this.#bounds) peer.setSize((this.#bounds = bounds));
  }
}
