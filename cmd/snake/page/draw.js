// Draws the arena on a canvas.

import { BOOSTING } from "./body.js";

/** @import { ID } from "./throng.js" */
/** @import { Point } from "./body.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Snake, World } from "./world.js" */
/** @typedef {CanvasRenderingContext2D} Pen */

const GRID = 5;
const GULP_MS = 120;

/**
 * Every screen gives an ID the same colour.
 * @param {ID} id
 */
export function colourOf(id, lightness = 74, opacity = 1) {
  return `oklch(${lightness}% 0.17 ${(parseInt(id.slice(-6), 16) * 137) % 360} / ${opacity})`;
}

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
  drawFood(pen, world, now);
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
 */
function drawFood(pen, { food, swallowed }, now) {
  for (const { id, x, y, kind } of food) {
    const eater = swallowed.get(id);
    const gone = eater ? (now - eater.since) / GULP_MS : 0;
    if (gone >= 1) continue;
    const to = eater?.mouth ?? { x, y };
    const atX = x + (to.x - x) * gone, atY = y + (to.y - y) * gone;
    const radius = 0.24 * Math.sqrt(kind) * (1 + 0.12 * Math.sin(now / 300 + x + y));
    disc(pen, atX, atY, 2 * radius, colourOf(id, 74, 0.14));
    disc(pen, atX, atY, radius, colourOf(id, 80));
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
  const path = smooth(spine);
  /** @type {(width: number, colour: string) => void} */
  const coat = (width, colour) => {
    pen.lineWidth = width * radius;
    pen.strokeStyle = colour;
    pen.stroke(path);
  };
  pen.save();
  pen.lineCap = pen.lineJoin = "round";
  if (head.flags & BOOSTING) coat(3.4, colourOf(id, 85, 0.3));
  coat(2, colourOf(id, 50));
  coat(1.65, colourOf(id));
  pen.setLineDash([0.3 * radius, 1.7 * radius]);
  coat(0.8, colourOf(id, 88));

  pen.translate(head.x, head.y);
  pen.rotate(head.yaw);
  pen.scale(radius, radius);
  disc(pen, 0, 0, 1.12, colourOf(id, 50));
  disc(pen, 0, 0, 0.96, colourOf(id));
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
  for (const { id, x, y } of leaders) if (id !== camera.following) disc(pen, x * scale, y * scale, 2.5, colourOf(id));
  disc(pen, camera.x * scale, camera.y * scale, 3.5, "#fff");
}
