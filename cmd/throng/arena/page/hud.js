// Names come from other players, so they only ever go into textContent.
import { colourOf } from "./view.js";

const $ = (id) => document.getElementById(id);
let board, wave, waveAt = -Infinity, netAt = 0;

function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

function element(tag, text, colour = "") {
  const e = document.createElement(tag);
  e.textContent = text;
  e.style.color = colour;
  return e;
}

export function showHUD(scene) {
  const me = scene.Bodies[0], now = performance.now(), seconds = Math.ceil(scene.Seconds);
  const ranked = scene.Bodies.filter((b) => b.Kind === "player")
    .sort((a, b) => (b.Score ?? 0) - (a.Score ?? 0) || (a.ID < b.ID ? -1 : 1));
  setText("health", `${me.Health}`);
  setText("weapon", me.Weapon);
  setText("wave", scene.Wave ? `Wave ${scene.Wave}` : "Next round");
  setText("clock", `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, "0")}`);
  $("health-bar").style.scale = `${me.Health / me.Full} 1`;
  $("health-bar").classList.toggle("low", me.Health <= 30);
  $("dash-bar").style.scale = `${scene.Dash} 1`;
  showBoard(ranked, me);

  if (scene.Wave !== wave) [wave, waveAt] = [scene.Wave, now];
  const [headline, subline = ""] = banner(scene, ranked[0], now - waveAt);
  setText("headline", headline);
  setText("subline", subline);

  if (now - netAt < 500) return;
  netAt = now;
  const { Direct, Shown, UpKbps, DownKbps, RTT } = scene.Net;
  setText("net", `${Direct} of ${Shown} players direct   ·   up ${UpKbps.toFixed(0)} kbit/s   ·   down ${DownKbps.toFixed(0)} kbit/s   ·   ${RTT.toFixed(0)} ms`);
}

function banner(scene, leader, waveAge) {
  const me = scene.Bodies[0];
  if (!scene.Net.Connected) return ["Reconnecting", "The server is silent. Direct links go on."];
  if (!scene.Placed) return ["", "Waiting for a spawn point. The server must be one that throng play started."];
  if (!scene.Wave) return [leader === me ? "You win!" : `${leader.Name} wins`, `${leader.Score ?? 0} points`];
  if (me.Health <= 0) return ["Wrecked", "Back in a moment"];
  if (waveAge < 1800) return [`Wave ${scene.Wave}`, scene.Bodies.some((b) => b.Kind === "boss") ? "The Overseer is here" : ""];
  return [""];
}

function showBoard(ranked, me) {
  const rows = ranked.map((b, i) => [i + 1, b.Name, b.Score ?? 0, colourOf(b, me), b === me]).filter((row, i) => i < 10 || row[4]);
  if (board === (board = JSON.stringify(rows))) return;
  $("board").replaceChildren(...rows.map(([rank, name, score, colour, mine]) => {
    const row = element("li", "");
    row.classList.toggle("me", mine);
    row.append(element("span", rank), element("span", name, colour), element("span", score));
    return row;
  }));
}

export function showKill(effect, scene) {
  const find = (id) => scene.Bodies.find((b) => b.ID === id);
  const named = (b) => element("b", b.Name, colourOf(b, scene.Bodies[0]));
  const by = find(effect.By), whom = find(effect.Whom), row = element("li", "");
  if (effect.Kind === "boss" && by) row.append(named(by), " felled the Overseer");
  else if (effect.Kind !== "player" || !whom) return;
  else if (by) row.append(named(by), " wrecked ", named(whom));
  else row.append(named(whom), " was overrun");
  $("feed").append(row);
  if ($("feed").children.length > 5) $("feed").firstChild.remove();
  setTimeout(() => row.remove(), 6000);
}
