// The page holds no rules and no network code: it sends the keys to the Go
// process, and draws the scenes that come back.
import { View } from "./view.js";
import { showHUD, showKill } from "./hud.js";
import { play, startSound, toggleSound } from "./sound.js";

const $ = (id) => document.getElementById(id);
const view = new View($("view"), $("map"));
const keys = new Set();
const mouse = { x: innerWidth, y: innerHeight / 2, down: false };
let socket, sent;

// For the browser's console, and for tests.
window.view = view;

function connect(name) {
  socket = new WebSocket(`ws://${location.host}/play`);
  let reason = "The game has stopped. Is throng play still running?";
  socket.onmessage = ({ data }) => {
    const { Welcome, Scene, Error } = JSON.parse(data);
    if (Error) reason = Error;
    if (Scene) receive(Scene);
    if (!Welcome) return;
    view.level = Welcome;
    $("invite").textContent = Welcome.Invite;
    $("name").value ||= Welcome.Name || localStorage.getItem("name") || "";
    if (name === undefined) $("start").disabled = false;
    else socket.send(JSON.stringify(name));
  };
  socket.onclose = () => {
    view.scene = sent = undefined;
    $("error").textContent = reason;
    $("title").hidden = $("start").disabled = false;
    $("hud").hidden = true;
  };
}

$("title").onsubmit = (event) => {
  event.preventDefault();
  const name = $("name").value;
  localStorage.setItem("name", name);
  $("start").disabled = true;
  $("error").textContent = "";
  startSound();
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(name));
  else connect(name);
};

function receive(scene) {
  const me = scene.Bodies[0], before = view.scene?.Bodies[0];
  $("title").hidden = true;
  $("hud").hidden = false;
  if (before && me.Health < before.Health) {
    $("hurt").animate({ opacity: [1, 0] }, 400);
    play("hurt");
  }
  if (before && me.Dashing && !before.Dashing) play("dash");
  for (const effect of scene.Effects ?? []) {
    const near = effect.By === me.ID ? 1 : 0.5 - Math.hypot(effect.X - me.X, effect.Y - me.Y) / 50;
    play(effect.Kind, near);
    if (effect.Type === "end") showKill(effect, scene);
  }
  view.take(scene);
}

function sendInput() {
  if (!view.scene) return;
  const held = (...codes) => codes.some((code) => keys.has(code));
  const me = view.toScreen(view.scene.Bodies[0]);
  const input = JSON.stringify({
    X: held("KeyD", "ArrowRight") - held("KeyA", "ArrowLeft"),
    Y: held("KeyS", "ArrowDown") - held("KeyW", "ArrowUp"),
    Aim: +Math.atan2(mouse.y - me.y, mouse.x - me.x).toFixed(3),
    Fire: mouse.down,
    Dash: held("Space", "ShiftLeft"),
  });
  if (input !== sent) socket.send((sent = input));
}

onkeydown = (event) => {
  if (!view.scene || event.ctrlKey || event.metaKey || event.repeat) return;
  if (event.code === "KeyN") view.showLinks = !view.showLinks;
  if (event.code === "KeyM") toggleSound();
  keys.add(event.code);
  sendInput();
};
onkeyup = (event) => {
  keys.delete(event.code);
  sendInput();
};
onmousemove = onmousedown = onmouseup = (event) => {
  Object.assign(mouse, { x: event.clientX, y: event.clientY, down: (event.buttons & 1) > 0 });
  if (event.type !== "mousemove") sendInput();
};
onblur = () => {
  keys.clear();
  mouse.down = false;
  sendInput();
};
$("view").oncontextmenu = (event) => event.preventDefault();

function frame(now) {
  sendInput();
  view.draw(now);
  if (view.scene) showHUD(view.scene);
  requestAnimationFrame(frame);
}

connect();
requestAnimationFrame(frame);
