// What there is to draw, from what the peer shows.

import { SERVER } from "./throng.js";
import { distance, sizeOf, traceSpine, trail } from "./body.js";

/** @import { Entity, Event, ID, Peer } from "./throng.js" */
/** @import { Arena, Head, Point, Sighting, Size } from "./body.js" */

/** @typedef {{ id: ID, name: string, size: Size, head: Head, spine: Point[] }} Snake */
/** @typedef {Point & { id: ID, name: string, score: number }} Leader */

/** More states than arrive while a body's field is on its way. */
const MAX_SIGHTINGS = 32;
/** How long food that a head has passed over stays hidden, if the server does not remove it. */
const SWALLOW_MS = 1000;

export class World {
  /** @type {Snake[]} */
  snakes = [];
  /** @type {readonly Entity[]} */
  food = [];
  /** @type {Leader[]} */
  leaders = [];
  /**
   * Food that is being eaten, by whom, and since when.
   * @type {Map<ID, { mouth: Head, since: number }>}
   */
  swallowed = new Map();
  /** @type {Map<ID, Sighting[]>} */
  #sightings = new Map();

  /**
   * @param {Peer} peer
   * @param {Arena} arena
   */
  constructor(peer, arena) {
    this.peer = peer;
    this.arena = arena;
    peer.setStateEvents(true);
    this.#readLeaders();
  }

  /** @param {Event} event */
  hear(event) {
    if (event.kind === "state") {
      const known = this.#sightings.get(event.id) ?? [];
      this.#sightings.set(event.id, [...known.slice(1 - MAX_SIGHTINGS), { x: event.state.x, y: event.state.y, time: event.time }]);
    } else if (event.kind === "exited" || event.kind === "left") {
      this.#sightings.delete(event.id);
      this.swallowed.delete(event.id);
    } else if (event.kind === "field" && event.id === SERVER) {
      this.#readLeaders();
    }
  }

  /**
   * @param {Head | undefined} ownHead
   * @param {number} now
   */
  update(ownHead, now) {
    this.snakes = [];
    for (const other of this.peer.players()) this.#add(other.id, other);
    if (ownHead) this.#add(this.peer.id, ownHead);

    // The server's word that food is eaten takes a round trip, so it vanishes here first.
    this.food = this.peer.entities();
    for (const [id, { since }] of this.swallowed) if (now - since > SWALLOW_MS) this.swallowed.delete(id);
    for (const { head, size } of this.snakes) {
      for (const food of this.food) {
        if (distance(food, head) < size.radius + this.arena.eatReach && !this.swallowed.has(food.id)) this.swallowed.set(food.id, { mouth: head, since: now });
      }
    }
  }

  /**
   * @param {ID} id
   * @param {Head} head
   */
  #add(id, head) {
    const size = sizeOf(this.peer, id);
    if (!size) {
      this.#sightings.delete(id); // Its next life begins elsewhere.
      return;
    }
    const spine = traceSpine(head, trail(this.peer.field(id, "body"), this.#sightings.get(id) ?? []), size.length);
    this.snakes.push({ id, name: this.peer.text(id, "name") ?? "", size, head, spine });
  }

  #readLeaders() {
    this.leaders = JSON.parse(this.peer.text(SERVER, "leaders") ?? "[]");
  }
}
