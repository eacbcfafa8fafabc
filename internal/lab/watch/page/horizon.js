import { HALF_VIEW, TIER_COLOURS, begin, fill, line, stroke, text, wrap } from "./canvas.js";

/** @import { Frame, Point, View } from "./frame.js" */

const HEIGHT = 1.8, WIDTH = 0.6; // of a player, in metres

/**
 * drawHorizon shows the chosen player's screen: others as it draws them, and
 * outlines where they truly are.
 * @type {(canvas: HTMLCanvasElement, scene: Frame, view: View) => void}
 */
export function drawHorizon(canvas, scene, view) {
  const { g, w, h } = begin(canvas), me = scene.truth[view.seat];
  const perRadian = w / (2 * HALF_VIEW), level = 0.42 * h;
  /** @type {(p: Point) => {distance: number, bearing: number, box: [number, number, number, number, number]}} */
  const figure = p => {
    const distance = Math.max(Math.hypot(p.x - me.x, p.y - me.y), 2);
    const bearing = wrap(Math.atan2(p.y - me.y, p.x - me.x) - me.yaw);
    const tall = Math.max(HEIGHT * perRadian / distance, 3), wide = tall * WIDTH / HEIGHT;
    return { distance, bearing, box: [w / 2 - bearing * perRadian - wide / 2, level - 0.3 * tall, wide, tall, wide / 2] };
  };

  const ground = g.createLinearGradient(0, level, 0, h);
  ground.addColorStop(0, "#0d121b");
  ground.addColorStop(1, "#182132");
  fill(g, ground, () => g.rect(0, level, w, h));
  const ahead = scene.shown.map(o => ({ o, ...figure(o) })).filter(f => Math.abs(f.bearing) < HALF_VIEW + 0.15);
  for (const { o, box, distance } of ahead.sort((a, b) => b.distance - a.distance)) {
    fill(g, TIER_COLOURS[o.tier] + "e0", () => g.roundRect(...box));
    const truth = scene.truth[o.seat];
    if (truth && (distance < 30 || o.tier < 2)) stroke(g, "#ffffff90", 1, () => g.roundRect(...figure(truth).box));
  }
  stroke(g, "#fff", 1, () => {
    line(g, w / 2 - 7, level, w / 2 + 7, level);
    line(g, w / 2, level - 7, w / 2, level + 7);
  });
  text(g, "Its screen, 120° wide. Outlines are where the near ones truly are.", 16, 18);
}
