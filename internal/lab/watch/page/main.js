import { between, decode } from "./frames.js";
import { drawHorizon } from "./horizon.js";
import { Camera, drawMap } from "./map.js";
import { $, drawPanel, set } from "./panel.js";

const PANEL_PERIOD = 100; // ms
const map = $("map"), camera = new Camera();
let socket, previous, latest, scene, arrived = 0, interval = 33, drawnAt = 0, panelAt = 0;
let chosen = -1, following = false, pointer = null, drag = null;

function connect() {
  socket = new WebSocket(`ws://${location.host}/frames`);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => choose(Number(location.hash.slice(1) || -1));
  socket.onmessage = ({ data }) => {
    const frame = decode(data), now = performance.now();
    interval += (Math.min(now - arrived, 500) - interval) / 8;
    [previous, latest, arrived] = [latest ?? frame, frame, now];
  };
  socket.onclose = () => {
    set("status", "the run has ended");
    setTimeout(connect, 2000); // another run may take this port
  };
}

function choose(seat) {
  chosen = Number.isSafeInteger(seat) && seat >= 0 && seat < 1e6 ? seat : -1;
  following = chosen >= 0;
  camera.goal = following ? { ...camera.goal, zoom: Math.max(camera.goal.zoom, 1.5) } : { x: 0, y: 0, zoom: 1 };
  history.replaceState(null, "", following ? `#${chosen}` : location.pathname);
  set("hint", following ? "Drag to look around, scroll to zoom, Esc for everyone" : "Click a player to see through its eyes");
  if (socket.readyState === WebSocket.OPEN) socket.send(`${chosen}`);
}

function draw(now) {
  requestAnimationFrame(draw);
  if (!latest) return;
  scene = between(previous, latest, Math.min(Math.max((now - arrived) / interval, 0), 1));
  document.body.classList.toggle("looking", Boolean(scene.view));
  if (following && scene.truth[chosen]) follow(scene.truth[chosen]);
  const hovered = pointer && !drag?.moved ? camera.pick(scene, pointer.x, pointer.y) : -1;
  drawMap(map, camera, scene, hovered, (now - drawnAt) / 1000);
  drawnAt = now;
  if (scene.view) drawHorizon($("horizon"), scene);
  describe(hovered);
  if (now - panelAt >= PANEL_PERIOD && socket.readyState === WebSocket.OPEN) {
    drawPanel(latest);
    panelAt = now;
  }
}

// follow centres a player, as far as that does not fill the map with emptiness.
function follow(p) {
  const within = (v, pixels) => {
    const limit = Math.max(scene.side / 2 - (pixels / 2 - 24) / camera.scale, 0) || 0;
    return Math.min(Math.max(v, -limit), limit);
  };
  Object.assign(camera.goal, { x: within(p.x, camera.w), y: within(p.y, camera.h) });
}

function describe(seat) {
  const tip = $("tip"), truth = scene.truth[seat], o = scene.shown.find(o => o.seat === seat);
  map.classList.toggle("over", seat >= 0);
  tip.hidden = seat < 0;
  if (tip.hidden) return;
  let words = `Player ${seat}`;
  if (o) words += `\ntier ${o.tier}, ${o.direct ? "direct" : "fed"}\n${o.age.toFixed(2)} s old, ${Math.hypot(o.x - truth.x, o.y - truth.y).toFixed(2)} m off`;
  else if (scene.view && seat !== scene.view.seat) words += "\nnot shown";
  set("tip", words);
  tip.style.left = `${Math.min(pointer.x + 16, camera.w - tip.offsetWidth)}px`;
  tip.style.top = `${Math.min(pointer.y + 16, camera.h - tip.offsetHeight)}px`;
}

map.onpointerdown = e => {
  drag = { x: e.offsetX, y: e.offsetY, moved: false };
  map.setPointerCapture(e.pointerId);
};
map.onpointermove = e => {
  pointer = { x: e.offsetX, y: e.offsetY };
  if (!drag || !scene || !drag.moved && Math.hypot(pointer.x - drag.x, pointer.y - drag.y) < 5) return;
  camera.goal.x = camera.x -= (pointer.x - drag.x) / camera.scale;
  camera.goal.y = camera.y += (pointer.y - drag.y) / camera.scale;
  [drag, following] = [{ ...pointer, moved: true }, false];
};
map.onpointerup = e => {
  const seat = scene && drag && !drag.moved ? camera.pick(scene, e.offsetX, e.offsetY) : -1;
  if (seat >= 0) choose(seat);
  drag = null;
};
map.onpointerleave = map.onpointercancel = () => { pointer = drag = null; };
map.addEventListener("wheel", e => {
  e.preventDefault();
  const pixels = e.deltaMode ? 30 * e.deltaY : e.deltaY;
  camera.goal.zoom = Math.min(Math.max(camera.goal.zoom * Math.exp(-pixels / 500), 0.5), 100);
}, { passive: false });

const next = () => latest?.players && choose((chosen + 1) % latest.players);
$("next").onclick = next;
$("back").onclick = () => choose(-1);
onhashchange = () => choose(Number(location.hash.slice(1) || -1));
onkeydown = e => {
  if (e.key === "Escape") choose(-1);
  else if (e.key === "n" && !e.ctrlKey && !e.metaKey) next();
};

connect();
requestAnimationFrame(draw);
