// Bodies and sizes as they travel in fields. body.go and rules.go give the formats.

/** @import { ID, Peer, State } from "./throng.js" */

/**
 * What the server gives as arena.json.
 * @typedef {{ url: string, radius: number, cruiseSpeed: number, boostSpeed: number, turnRate: number,
 *   eatReach: number, pointSpacing: number }} Arena
 */
/** @typedef {{ x: number, y: number }} Point */
/** @typedef {Point & { time: number }} Sighting */
/** @typedef {{ score: number, length: number, radius: number, view: number }} Size */
/** @typedef {Pick<State, "x" | "y" | "yaw" | "flags">} Head */

export const BOOSTING = 1;
const POINT_SIZE = 6;

/** @param {Uint8Array} bytes */
const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** @type {(a: Point, b: Point) => number} */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/**
 * A snake's size, or undefined if it is dead.
 * @param {Peer} peer
 * @param {ID} id
 * @returns {Size | undefined}
 */
export function sizeOf(peer, id) {
  const field = peer.field(id, "size");
  if (!field) return undefined;
  const view = viewOf(field);
  return { score: view.getUint16(0), length: view.getUint16(2) / 100, radius: view.getUint16(4) / 100, view: view.getUint16(6) / 100 };
}

/**
 * Adds a point to the player's own body. Only its six bytes are sent.
 * @param {Peer} peer
 * @param {Arena} arena
 * @param {Point} point
 * @param {number} length
 */
export function extendBody(peer, arena, { x, y }, length) {
  const bytes = new Uint8Array(POINT_SIZE);
  [peer.now() / 10, x * 64, y * 64].forEach((value, i) => viewOf(bytes).setInt16(2 * i, Math.round(value)));
  peer.appendField("body", bytes, (Math.floor(length / arena.pointSpacing) + 3) * POINT_SIZE);
}

/**
 * Where a head has been, newest first. The field comes later than the head does, so the
 * states that have arrived since its last point fill the gap.
 * @param {Uint8Array | undefined} field
 * @param {Sighting[]} sightings oldest first
 * @returns {Generator<Point>}
 */
export function* trail(field = new Uint8Array(), sightings) {
  const view = viewOf(field);
  const last = field.length - POINT_SIZE;
  for (let i = sightings.length - 1; i >= 0; i--) {
    // A point's time wraps round at 16 bits.
    if (last >= 0 && (Math.round(sightings[i].time / 10) - view.getInt16(last)) << 16 <= 0) break;
    yield sightings[i];
  }
  for (let at = last; at >= 0; at -= POINT_SIZE) yield { x: view.getInt16(at + 2) / 64, y: view.getInt16(at + 4) / 64 };
}

/**
 * The middle line of a snake, from its head to its tail.
 * @param {Head} head
 * @param {Iterable<Point>} points
 * @param {number} length
 */
export function traceSpine(head, points, length) {
  const spine = [{ x: head.x, y: head.y }];
  for (const point of points) {
    const last = spine[spine.length - 1];
    const dx = point.x - last.x, dy = point.y - last.y, gap = Math.hypot(dx, dy);
    if (length <= 0) break;
    if (gap === 0 || (spine.length === 1 && dx * Math.cos(head.yaw) + dy * Math.sin(head.yaw) > 0)) continue;
    const part = Math.min(1, length / gap);
    spine.push({ x: last.x + dx * part, y: last.y + dy * part });
    length -= gap;
  }
  return spine;
}
