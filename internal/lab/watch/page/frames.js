import { wrap } from "./canvas.js";

/** @import { Frame, Point, Seen } from "./frame.js" */

/**
 * decode reads a frame as frame.go lays it out.
 * @param {ArrayBuffer} buffer
 */
export function decode(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  /** @type {Frame} */
  const frame = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  const f = new Float32Array(buffer, 4 + length);
  frame.truth = [];
  frame.shown = [];
  let i = 0;
  for (; i < 4 * frame.players; i += 4) frame.truth.push({ number: f[i], x: f[i + 1], y: f[i + 2], yaw: f[i + 3] });
  for (; i < f.length; i += 6) frame.shown.push({ seat: f[i], x: f[i + 1], y: f[i + 2], tier: f[i + 3], direct: f[i + 4] > 0, age: f[i + 5] });
  return frame;
}

const TELEPORT = 10; // metres in one frame

/** @type {<P extends Point>(from: P | undefined, to: P, k: number) => P} */
function mix(from, to, k) {
  if (!from || Math.abs(to.x - from.x) + Math.abs(to.y - from.y) > TELEPORT) return to;
  return { ...to, x: from.x + (to.x - from.x) * k, y: from.y + (to.y - from.y) * k };
}

/**
 * between is the scene a share k of the way from one frame to the next.
 * @type {(from: Frame, to: Frame, k: number) => Frame}
 */
export function between(from, to, k) {
  /** @type {Seen[]} */
  const before = [];
  if (from.view?.number === to.view?.number) for (const o of from.shown) if (o.seat >= 0) before[o.seat] = o;
  return {
    ...to,
    truth: to.truth.map((p, seat) => {
      const was = from.truth[seat];
      return was?.number === p.number ? { ...mix(was, p, k), yaw: was.yaw + wrap(p.yaw - was.yaw) * k } : p;
    }),
    shown: to.shown.map(o => mix(before[o.seat], o, k)),
  };
}
