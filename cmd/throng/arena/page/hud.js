// Names come from other players, so they only ever go into textContent.
import { colourOf } from "./art.js";
import { $, setText } from "./dom.js";

/** @import { Body, Effect, Scene } from "./messages.js" */

const HOST_BANNERS = {
  silent: ["Reconnecting", "The host is silent. Direct links go on."],
  gone: ["The host has gone", "You will rejoin as soon as it is back."],
  stopped: ["The host has stopped the game", "You will rejoin as soon as it starts again."],
};

let board = "", wave = 0, waveAt = -Infinity, netAt = 0;

/** @type {(tag: string, text: string, colour?: string) => HTMLElement} */
function element(tag, text, colour = "") {
  const e = document.createElement(tag);
  e.textContent = text;
  e.style.color = colour;
  return e;
}

/** @param {Scene} scene */
export function showHUD(scene) {
  const me = scene.Bodies[0], now = performance.now(), seconds = Math.ceil(scene.Seconds);
  setText("health", `${me.Health}`);
  setText("weapon", me.Weapon ?? "");
  $("round").hidden = !scene.Net.Connected;
  setText("wave", scene.Wave ? `Wave ${scene.Wave}` : "Next round");
  setText("clock", `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, "0")}`);
  $("health-bar").style.scale = `${me.Health / me.Full} 1`;
  $("health-bar").classList.toggle("low", me.Health <= 30);
  $("dash-bar").style.scale = `${scene.Dash} 1`;
  showBoard(scene, me);

  if (scene.Wave !== wave) [wave, waveAt] = [scene.Wave, now];
  const [headline, subline = ""] = banner(scene, now - waveAt);
  setText("headline", headline);
  setText("subline", subline);

  if (now - netAt < 500) return;
  netAt = now;
  const { Direct, Shown, UpKbps, DownKbps, RTT } = scene.Net;
  setText("crowd", `${Shown} ${Shown === 1 ? "other" : "others"} in view`);
  setText("net", `${Direct} of ${Shown} direct  ·  up ${UpKbps.toFixed(0)} kbit/s  ·  down ${DownKbps.toFixed(0)} kbit/s  ·  ${RTT.toFixed(0)} ms`);
}

/** @type {(scene: Scene, waveAge: number) => string[]} */
function banner(scene, waveAge) {
  if (scene.Host) return HOST_BANNERS[scene.Host];
  if (!scene.Placed) return ["", "Waiting for a spawn point. The server must be one that throng play started."];
  if (scene.Verdict) return [scene.Verdict.Headline, scene.Verdict.Detail];
  if (!scene.Wave) return [""];
  if (scene.Bodies[0].Health <= 0) return ["Wrecked", "Back in a moment"];
  if (waveAge < 1800) return [`Wave ${scene.Wave}`, scene.Bodies.some((b) => b.Kind === "boss") ? "The Overseer is here" : ""];
  return [""];
}

/** @type {(scene: Scene, me: Body) => void} */
function showBoard({ Board }, me) {
  if (board === (board = JSON.stringify(Board))) return;
  $("board").replaceChildren(...Board.map(({ ID, Rank, Name, Score }) => {
    const row = element("li", "");
    row.classList.toggle("me", ID === me.ID);
    row.append(element("span", `${Rank}`), element("span", Name, colourOf({ ID, Kind: "player" }, me)), element("span", `${Score}`));
    return row;
  }));
}

/** @type {(effect: Effect, scene: Scene) => void} */
export function showKill(effect, scene) {
  const [by, whom] = [effect.By, effect.Whom].map((id) => scene.Bodies.find((b) => b.ID === id)), row = element("li", "");
  /** @param {Body} b */
  const named = (b) => element("b", b.Name ?? "", colourOf(b, scene.Bodies[0]));
  if (effect.Kind === "boss" && by) row.append(named(by), " felled the Overseer");
  else if (effect.Kind !== "player" || !whom) return;
  else if (by) row.append(named(by), " wrecked ", named(whom));
  else row.append(named(whom), effect.Points ? " was wrecked" : " was overrun");
  $("feed").append(row);
  if ($("feed").children.length > 5) $("feed").firstChild?.remove();
  setTimeout(() => row.remove(), 6000);
}
