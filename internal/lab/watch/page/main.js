import { $, $canvas, set } from "./dom.js";
import { between, decode } from "./frames.js";
import { drawHorizon } from "./horizon.js";
import { Camera, drawMap } from "./map.js";
import { drawPanel } from "./panel.js";

/** @import { Frame, Point } from "./frame.js" */

const PANEL_PERIOD = 100; // ms
const ENDINGS = { finished: "The run has finished.", interrupted: "The run was interrupted.", failed: "The run has failed: the terminal says why." };

const map = $canvas("map"), camera = new Camera();
/** @type {WebSocket} */
let socket;
/** @type {{previous: Frame, latest: Frame} | undefined} */
let frames;
/** @type {Frame | undefined} */
let scene;
/** @type {Point | null} */
let pointer = null;
/** @type {Point & {moved: boolean} | null} */
let drag = null;
let arrived = 0, interval = 33, drawnAt = 0, panelAt = 0;
let chosen = -1, following = false, ended = false;

const numberInAddress = () => Number(location.hash.slice(1) || -1);

function connect() {
  socket = new WebSocket(`ws://${location.host}/frames`);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    setEnded(false, "");
    choose(numberInAddress());
  };
  socket.onmessage = ({ data }) => receive(decode(data));
  socket.onclose = () => {
    if (!ended) setEnded(true, "The run has stopped without a word. These are the last figures that came.");
    setTimeout(connect, 2000); // another run may take this port
  };
}

/** @param {Frame} frame */
function receive(frame) {
  const now = performance.now();
  interval += (Math.min(now - arrived, 500) - interval) / 8;
  arrived = now;
  frames = { previous: frames?.latest ?? frame, latest: frame };
  if (frame.ending) {
    choose(-1);
    setEnded(true, `${ENDINGS[frame.ending]} ${frame.reported ? "These are its final figures." : "Nothing was measured."}`);
    drawPanel(frame);
  } else if (frame.left === chosen) {
    choose(-1);
    set("notice", `Player ${frame.left} has left.`);
  }
}

/** @type {(over: boolean, words: string) => void} */
function setEnded(over, words) {
  ended = over;
  document.body.classList.toggle("ended", over);
  document.title = over ? "Throng swarm: ended" : "Throng swarm";
  for (const button of document.querySelectorAll("button")) button.disabled = over;
  set("notice", words);
  if (over) set("status", "stopped");
}

/** @param {number} number of a player, or -1 for everyone */
function choose(number) {
  if (ended) return;
  chosen = Number.isSafeInteger(number) && number >= 0 && number < 1e9 ? number : -1;
  following = chosen >= 0;
  camera.goal = following ? { ...camera.goal, zoom: Math.max(camera.goal.zoom, 1.5) } : { x: 0, y: 0, zoom: 1 };
  history.replaceState(null, "", following ? `#${chosen}` : location.pathname);
  set("hint", following ? "Drag to look around, scroll to zoom, Esc for everyone" : "Click a player to see through its eyes");
  set("notice", "");
  if (socket.readyState === WebSocket.OPEN) socket.send(`${chosen}`);
}

/** @param {number} now */
function draw(now) {
  requestAnimationFrame(draw);
  if (!frames) return;
  scene = between(frames.previous, frames.latest, Math.min(Math.max((now - arrived) / interval, 0), 1));
  document.body.classList.toggle("looking", Boolean(scene.view));
  if (following && scene.view) follow(scene.truth[scene.view.seat], scene.side);
  const hovered = pointer && !drag?.moved && !ended ? camera.pick(scene, pointer.x, pointer.y) : -1;
  drawMap(map, camera, scene, hovered, (now - drawnAt) / 1000);
  drawnAt = now;
  if (scene.view) drawHorizon($canvas("horizon"), scene, scene.view);
  describe(scene, hovered);
  if (now - panelAt >= PANEL_PERIOD && (!ended || frames.latest.ending)) {
    drawPanel(frames.latest);
    panelAt = now;
  }
}

/**
 * follow centres a player, as far as that does not fill the map with emptiness.
 * @type {(p: Point, side: number) => void}
 */
function follow(p, side) {
  /** @type {(v: number, pixels: number) => number} */
  const within = (v, pixels) => {
    const limit = Math.max(side / 2 - (pixels / 2 - 24) / camera.scale, 0) || 0;
    return Math.min(Math.max(v, -limit), limit);
  };
  Object.assign(camera.goal, { x: within(p.x, camera.w), y: within(p.y, camera.h) });
}

/** @type {(scene: Frame, seat: number) => void} */
function describe(scene, seat) {
  const tip = $("tip"), truth = scene.truth[seat], o = scene.shown.find(o => o.seat === seat);
  map.classList.toggle("over", seat >= 0);
  tip.hidden = seat < 0;
  if (tip.hidden || !pointer) return;
  let words = `Player ${truth.number}`;
  if (o) words += `\ntier ${o.tier}, ${o.direct ? "direct" : "fed"}\n${o.age.toFixed(2)} s old, ${Math.hypot(o.x - truth.x, o.y - truth.y).toFixed(2)} m off`;
  else if (scene.view && seat !== scene.view.seat) words += "\nnot shown";
  set("tip", words);
  tip.style.left = `${Math.min(pointer.x + 16, camera.w - tip.offsetWidth)}px`;
  tip.style.top = `${Math.min(pointer.y + 16, camera.h - tip.offsetHeight)}px`;
}

map.addEventListener("pointerdown", e => {
  drag = { x: e.offsetX, y: e.offsetY, moved: false };
  map.setPointerCapture(e.pointerId);
});
map.addEventListener("pointermove", e => {
  pointer = { x: e.offsetX, y: e.offsetY };
  if (!drag || !scene || !drag.moved && Math.hypot(pointer.x - drag.x, pointer.y - drag.y) < 5) return;
  camera.goal.x = camera.x -= (pointer.x - drag.x) / camera.scale;
  camera.goal.y = camera.y += (pointer.y - drag.y) / camera.scale;
  [drag, following] = [{ ...pointer, moved: true }, false];
});
map.addEventListener("pointerup", e => {
  const seat = scene && drag && !drag.moved ? camera.pick(scene, e.offsetX, e.offsetY) : -1;
  if (scene && seat >= 0) choose(scene.truth[seat].number);
  drag = null;
});
map.onpointerleave = map.onpointercancel = () => { pointer = drag = null; };
map.addEventListener("wheel", e => {
  e.preventDefault();
  const pixels = e.deltaMode ? 30 * e.deltaY : e.deltaY;
  camera.goal.zoom = Math.min(Math.max(camera.goal.zoom * Math.exp(-pixels / 500), 0.5), 100);
}, { passive: false });

function next() {
  const truth = frames?.latest.truth;
  if (truth?.length) choose(truth[(truth.findIndex(p => p.number === chosen) + 1) % truth.length].number);
}

$("next").onclick = next;
$("back").onclick = () => choose(-1);
onhashchange = () => choose(numberInAddress());
onkeydown = e => {
  if (e.key === "Escape") choose(-1);
  else if (e.key.toLowerCase() === "n" && !e.ctrlKey && !e.metaKey) next();
};

connect();
requestAnimationFrame(draw);
