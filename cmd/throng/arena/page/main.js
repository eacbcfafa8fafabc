// The page holds no rules and no network code: it sends the keys to the Go
// process, and draws the scenes that come back.
import { Connection } from "./connection.js";
import { $, setText } from "./dom.js";
import { showHUD, showKill } from "./hud.js";
import { play, startSound, toggleSound } from "./sound.js";
import { View } from "./view.js";

/** @import { Message, Scene } from "./messages.js" */

const view = new View(/** @type {HTMLCanvasElement} */ ($("view")), /** @type {HTMLCanvasElement} */ ($("map")));
const nameField = /** @type {HTMLInputElement} */ ($("name")), startButton = /** @type {HTMLButtonElement} */ ($("start"));
/** @type {Set<string>} */
const keys = new Set();
const mouse = { x: innerWidth, y: innerHeight / 2, down: false };
const connection = new Connection(receive, showTitle);

// For the browser's console, and for tests.
Object.assign(window, { view });

/** @param {string} reason */
function showTitle(reason) {
  view.scene = undefined;
  keys.clear();
  setText("error", reason);
  $("title").hidden = startButton.disabled = false;
  $("hud").hidden = true;
}

$("title").onsubmit = (event) => {
  event.preventDefault();
  localStorage.setItem("name", nameField.value);
  startButton.disabled = true;
  setText("error", "");
  connection.play(nameField.value);
};

/** @param {Message} message */
function receive({ Welcome, Level, Scene }) {
  if (Level) view.level = Level;
  if (Scene) receiveScene(Scene);
  if (!Welcome) return;
  view.level = Welcome;
  setText("invite", Welcome.Invite);
  nameField.value ||= connection.name ?? (Welcome.Name || localStorage.getItem("name") || "");
  startButton.disabled = connection.name !== undefined;
}

/** @param {Scene} scene */
function receiveScene(scene) {
  const me = scene.Bodies[0], before = view.scene?.Bodies[0];
  setText("error", "");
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
  // A hidden tab draws no frames, and would otherwise never set the pace of its scenes.
  if (!before) sendInput();
}

function sendInput() {
  if (!view.scene) return;
  /** @param {string[]} codes */
  const held = (...codes) => codes.some((code) => keys.has(code));
  const me = view.toScreen(view.scene.Bodies[0]);
  connection.send({
    X: +held("KeyD", "ArrowRight") - +held("KeyA", "ArrowLeft"),
    Y: +held("KeyS", "ArrowDown") - +held("KeyW", "ArrowUp"),
    Aim: +Math.atan2(mouse.y - me.y, mouse.x - me.x).toFixed(3),
    Fire: mouse.down,
    Dash: held("Space", "ShiftLeft", "ShiftRight"),
  });
}

onkeydown = (event) => {
  if (event.code === "Escape") connection.leave();
  if (!view.scene || event.ctrlKey || event.metaKey || event.repeat) return;
  startSound();
  if (event.code === "KeyN") view.showLinks = !view.showLinks;
  if (event.code === "KeyZ") $("hud").classList.toggle("large-map");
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
  if (event.type === "mousemove") return;
  startSound();
  sendInput();
};
onblur = () => {
  keys.clear();
  mouse.down = false;
  sendInput();
};
$("view").oncontextmenu = (event) => event.preventDefault();

/** @param {number} now */
function frame(now) {
  sendInput();
  if (view.scene) showHUD(view.scene);
  view.draw(now);
  requestAnimationFrame(frame);
}

requestAnimationFrame(frame);
