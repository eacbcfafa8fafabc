import { MY_COLOUR, TAU, colours } from "./art.js";

/** @import { Level, Point, Scene } from "./messages.js" */

// From those who are updated most often to those who are updated least, as in style.css.
const TIER_COLOURS = ["#ff4d6d", "#ff9142", "#ffd643", "#8be05a", "#2fd6b5", "#39b0f5", "#6b84f5", "#8a6bc9"];

/**
 * drawMinimap shows everyone where this player's peer has them, in the colour of their tier.
 * @param {HTMLCanvasElement} canvas
 * @param {Level} level
 * @param {Scene} scene
 * @param {Point & {halfWidth: number, halfHeight: number}} screen what the main view shows, in metres
 */
export function drawMinimap(canvas, level, scene, screen) {
  const ratio = Math.min(devicePixelRatio, 2), width = Math.round(canvas.clientWidth * ratio), height = Math.round((width * level.HalfHeight) / level.HalfWidth);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const c = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d")), k = width / (2 * level.HalfWidth + 4), pixel = ratio / k;
  c.reset();
  c.setTransform(k, 0, 0, k, width / 2, height / 2);
  for (const { A, B } of level.Walls) {
    c.moveTo(A.X, A.Y);
    c.lineTo(B.X + 1e-3, B.Y);
  }
  Object.assign(c, { lineCap: "round", strokeStyle: "#1f2b57", lineWidth: 1.8 }).stroke();
  Object.assign(c, { strokeStyle: "#e8eeff55", lineWidth: pixel })
    .strokeRect(screen.X - screen.halfWidth, screen.Y - screen.halfHeight, 2 * screen.halfWidth, 2 * screen.halfHeight);

  /** @type {(points: Point[], radius: number, colour: string) => void} */
  const dots = (points, radius, colour) => {
    c.beginPath();
    for (const { X, Y } of points) {
      c.moveTo(X + radius, Y);
      c.arc(X, Y, radius, 0, TAU);
    }
    Object.assign(c, { fillStyle: colour }).fill();
  };
  const size = Math.min(Math.max(1.1, 1.6 * pixel), 4 * pixel);
  dots(scene.Bodies.filter((b) => b.Full && !b.Name), size / 2, colours.crawler + "88");
  for (let tier = TIER_COLOURS.length - 1; tier >= 0; tier--) {
    dots(scene.Crowd.filter((dot) => dot[2] === tier).map(([x, y]) => ({ X: x / 10, Y: y / 10 })), size, TIER_COLOURS[tier]);
  }
  dots([scene.Bodies[0]], 2.1 * size, "#ffffff");
  dots([scene.Bodies[0]], 1.4 * size, MY_COLOUR);
}
