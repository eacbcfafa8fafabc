// Joins the arena as a spectator, and runs the game's frames.

import { join, newIdentity, SERVER } from "./throng.js";
import { Camera } from "./camera.js";
import { Controls } from "./controls.js";
import { draw } from "./draw.js";
import { element, Hud, showFailure } from "./hud.js";
import { Player } from "./player.js";
import { World } from "./world.js";

/** @import { Arena } from "./body.js" */

/** A longer frame is cut short, so that a snake does not leap after a pause. */
const MAX_STEP = 0.25;
/** How often a page that has lost its server looks for a new one, in milliseconds. */
const RESTART_POLL = 2000;

/** @returns {Promise<Arena>} */
const fetchArena = async () => (await fetch("arena.json")).json();

async function start() {
  const arena = await fetchArena();
  // The socket is wherever this page came from, by whichever name its visitor knows that.
  const socket = new URL("socket", location.href).href.replace(/^http/, "ws");
  // Each tab is a player of its own, which outlasts a reload.
  const identity = (sessionStorage.identity ??= await newIdentity());
  const peer = await join(`${arena.url}&web=${encodeURIComponent(socket)}`, { identity, axes: "screen", spectator: true, quickCorrections: true });

  const canvas = /** @type {HTMLCanvasElement} */ (element("arena"));
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
  const world = new World(peer, arena);
  const player = new Player(peer, arena);
  const camera = new Camera(world);
  const controls = new Controls(canvas, element("boost"));
  const hud = new Hud(peer.id, { play: (name) => peer.send(SERVER, name), watchNext: () => camera.watchNext() });
  let connected = true, last = performance.now();

  // A host that was restarted has a new key, so the peer cannot reconnect to it by itself.
  setInterval(async () => {
    if (connected && !peer.error) return;
    const current = await fetchArena().catch(() => arena);
    if (current.url !== arena.url) location.reload();
  }, RESTART_POLL);

  function readEvents() {
    for (const event of peer.events()) {
      world.hear(event);
      if (event.kind === "teleported") player.place(event.state);
      if (event.kind === "disconnected" || event.kind === "reconnected") connected = event.kind === "reconnected";
      if (event.kind === "message" && event.id === SERVER) {
        const death = JSON.parse(new TextDecoder().decode(event.data));
        hud.announce(death);
        if (death.id === camera.watching || death.id === peer.id) camera.watching = death.killer;
      }
    }
  }

  requestAnimationFrame(function frame() {
    if (peer.error) return showFailure(peer.error);
    const now = performance.now(), seconds = Math.min((now - last) / 1000, MAX_STEP);
    last = now;
    readEvents();
    player.update(controls, seconds);
    world.update(player.head, now);
    camera.update(player.playing, seconds);
    draw(pen, world, camera, now);
    const score = world.snakes.find(({ id }) => id === peer.id)?.size.score;
    hud.update({ score, watched: camera.subject?.name, leaders: world.leaders, connected });
    requestAnimationFrame(frame);
  });
  return { world, camera };
}

/** The running game, for the browser's console. */
export const game = await start().catch(showFailure);
