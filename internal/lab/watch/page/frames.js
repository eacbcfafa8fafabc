import { wrap } from "./canvas.js";

// decode reads a frame as frame.go lays it out.
export function decode(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const frame = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  const f = new Float32Array(buffer, 4 + length);
  frame.truth = [];
  frame.shown = [];
  let i = 0;
  for (; i < 3 * frame.players; i += 3) frame.truth.push({ x: f[i], y: f[i + 1], yaw: f[i + 2] });
  for (; i < f.length; i += 6) frame.shown.push({ seat: f[i], x: f[i + 1], y: f[i + 2], tier: f[i + 3], direct: f[i + 4] > 0, age: f[i + 5] });
  return frame;
}

const TELEPORT = 10; // metres in one frame

function mix(from, to, k) {
  if (!from || Math.abs(to.x - from.x) + Math.abs(to.y - from.y) > TELEPORT) return to;
  const point = { ...to, x: from.x + (to.x - from.x) * k, y: from.y + (to.y - from.y) * k };
  if ("yaw" in to) point.yaw = from.yaw + wrap(to.yaw - from.yaw) * k;
  return point;
}

// between is the scene a share k of the way from one frame to the next.
export function between(from, to, k) {
  const before = [];
  if (from.view?.seat === to.view?.seat) for (const o of from.shown) if (o.seat >= 0) before[o.seat] = o;
  return {
    ...to,
    truth: to.truth.map((p, i) => mix(from.truth[i], p, k)),
    shown: to.shown.map(o => mix(before[o.seat], o, k)),
  };
}
