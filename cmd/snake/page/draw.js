// Draws the arena on a canvas.

import { BOOSTING } from "./body.js";

/** @import { ID } from "./throng.js" */
/** @import { Point } from "./body.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Snake, World } from "./world.js" */
/** @typedef {CanvasRenderingContext2D} Pen */

const GRID = 5;
const GULP_MS = 120;

const PALETTE = [0, 16, 30, 44, 58, 80, 130, 165, 185, 200, 216, 234, 256, 276, 298, 320, 342].map((hue) => ({
  dark: `hsl(${hue} 75% 34%)`,
  main: `hsl(${hue} 85% 60%)`,
  band: `hsl(${hue} 75% 44%)`,
  glow: `hsl(${hue} 90% 65% / 0.2)`,
}));

/**
 * Every screen gives an ID the same colours.
 * @param {ID} id
 */
export const coloursOf = (id) => PALETTE[parseInt(id.slice(-6), 16) % PALETTE.length];

/**
 * @param {Pen} pen
 * @param {World} world
 * @param {Camera} camera
 * @param {number} now
 */
export function draw(pen, world, camera, now) {
  const { canvas } = pen;
  const density = Math.min(devicePixelRatio, 2);
  const width = canvas.clientWidth, height = canvas.clientHeight;
  if (canvas.width !== Math.round(width * density) || canvas.height !== Math.round(height * density)) {
    canvas.width = Math.round(width * density);
    canvas.height = Math.round(height * density);
  }
  const scale = Math.hypot(width, height) / 2 / camera.view;

  pen.resetTransform();
  pen.scale(density, density);
  pen.fillStyle = "#2b101c";
  pen.fillRect(0, 0, width, height);
  pen.save();
  pen.translate(width / 2, height / 2);
  pen.scale(scale, scale);
  pen.translate(-camera.x, -camera.y);
  drawGround(pen, world.arena.radius, camera);
  drawFood(pen, world, now, (p) => Math.abs(p.x - camera.x) < width / 2 / scale + 1 && Math.abs(p.y - camera.y) < height / 2 / scale + 1);
  for (const snake of world.snakes) drawSnake(pen, snake);
  pen.restore();

  pen.font = "600 13px system-ui, sans-serif";
  pen.textAlign = "center";
  pen.fillStyle = "#eef2fb";
  pen.strokeStyle = "#0d1322";
  pen.lineWidth = 3;
  pen.lineJoin = "round";
  for (const { name, head, size } of world.snakes) {
    const x = width / 2 + (head.x - camera.x) * scale, y = height / 2 + (head.y - camera.y - size.radius) * scale - 10;
    pen.strokeText(name, x, y);
    pen.fillText(name, x, y);
  }
  drawMap(pen, world, camera, width, height);
}

/**
 * @param {Pen} pen
 * @param {number} x
 * @param {number} y
 * @param {number} radius
 * @param {string} colour
 */
function disc(pen, x, y, radius, colour) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
}

/**
 * @param {Pen} pen
 * @param {number} radius
 * @param {Camera} camera
 */
function drawGround(pen, radius, { x, y, view }) {
  disc(pen, 0, 0, radius, "#0d1322");
  pen.lineWidth = 0.5;
  pen.strokeStyle = "#ff4d6a";
  pen.stroke();
  pen.beginPath();
  for (let offset = -GRID * Math.ceil(view / GRID); offset <= view + GRID; offset += GRID) {
    pen.moveTo(x - (x % GRID) + offset, y - view);
    pen.lineTo(x - (x % GRID) + offset, y + view);
    pen.moveTo(x - view, y - (y % GRID) + offset);
    pen.lineTo(x + view, y - (y % GRID) + offset);
  }
  pen.lineWidth = 0.06;
  pen.strokeStyle = "#8fa8ff1c";
  pen.stroke();
}

/**
 * @param {Pen} pen
 * @param {World} world
 * @param {number} now
 * @param {(point: Point) => boolean} onScreen
 */
function drawFood(pen, { food, swallowed }, now, onScreen) {
  for (const { id, x, y, kind } of food.filter(onScreen)) {
    const eater = swallowed.get(id);
    const gone = eater ? (now - eater.since) / GULP_MS : 0;
    if (gone >= 1) continue;
    const to = eater?.mouth ?? { x, y };
    const atX = x + (to.x - x) * gone, atY = y + (to.y - y) * gone;
    const radius = 0.24 * Math.sqrt(kind) * (1 + 0.12 * Math.sin(now / 300 + x + y));
    disc(pen, atX, atY, 2 * radius, coloursOf(id).glow);
    disc(pen, atX, atY, radius, coloursOf(id).main);
  }
}

/**
 * A curve through the middles of a line's links.
 * @param {Point[]} points
 */
function smooth(points) {
  const path = new Path2D();
  path.moveTo(points[0].x, points[0].y);
  for (let i = 1; i < points.length - 1; i++) {
    const here = points[i], next = points[i + 1];
    path.quadraticCurveTo(here.x, here.y, (here.x + next.x) / 2, (here.y + next.y) / 2);
  }
  const tail = points[points.length - 1];
  path.lineTo(tail.x, tail.y);
  return path;
}

/**
 * @param {Pen} pen
 * @param {Snake} snake
 */
function drawSnake(pen, { id, head, spine, size: { radius } }) {
  const path = smooth(spine), { dark, main, band, glow } = coloursOf(id);
  /** @type {(width: number, colour: string) => void} */
  const coat = (width, colour) => {
    pen.lineWidth = width * radius;
    pen.strokeStyle = colour;
    pen.stroke(path);
  };
  pen.save();
  pen.lineCap = pen.lineJoin = "round";
  coat(head.flags & BOOSTING ? 3.6 : 2.5, head.flags & BOOSTING ? glow : "#00000040");
  coat(2, dark);
  coat(1.7, main);
  // Bands across the body, and then a shine along it that makes it look round.
  pen.lineCap = "butt";
  pen.setLineDash([0.7 * radius, 1.5 * radius]);
  coat(1.7, band);
  pen.lineCap = "round";
  pen.setLineDash([]);
  coat(1, "#ffffff1c");
  coat(0.4, "#ffffff24");

  pen.translate(head.x, head.y);
  pen.rotate(head.yaw);
  pen.scale(radius, radius);
  disc(pen, 0, 0, 1.12, dark);
  disc(pen, 0, 0, 0.96, main);
  for (const side of [-0.5, 0.5]) {
    disc(pen, 0.35, side, 0.4, "#fff");
    disc(pen, 0.48, side, 0.22, "#0d1322");
  }
  pen.restore();
}

/**
 * A small map of the leaders, in the corner.
 * @param {Pen} pen
 * @param {World} world
 * @param {Camera} camera
 * @param {number} width
 * @param {number} height
 */
function drawMap(pen, { arena, leaders }, camera, width, height) {
  const radius = Math.min(60, Math.min(width, height) / 9), scale = radius / arena.radius;
  pen.translate(width - radius - 20, height - radius - 28);
  disc(pen, 0, 0, radius, "#0a0f1cd0");
  pen.lineWidth = 1;
  pen.strokeStyle = "#ffffff30";
  pen.stroke();
  for (const { id, x, y } of leaders) if (id !== camera.following) disc(pen, x * scale, y * scale, 2.5, coloursOf(id).main);
  disc(pen, camera.x * scale, camera.y * scale, 3.5, "#fff");
}
