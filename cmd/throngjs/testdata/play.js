// What the tests do in a browser. Each function throws if the package misbehaves.

import { join, isEntity, SERVER } from "/throng/throng.js";

/** @import { Peer } from "../src/throng.js" */

/**
 * Calls f until it gives something.
 * @template T
 * @param {string} what
 * @param {() => T} f
 */
export async function until(what, f) {
  for (const start = performance.now(); performance.now() - start < 30_000; await sleep(10)) {
    const value = f();
    if (value) return value;
  }
  throw new Error(`never: ${what}`);
}

/** @param {number} ms */
export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/**
 * The peers that do not stand where enter put them.
 * @type {Set<Peer>}
 */
export const riding = new Set();

/**
 * Joins, and keeps standing at one place.
 * @param {string} url
 */
export async function enter(url) {
  const peer = await join(url);
  const stand = () => peer.error || riding.has(peer) || peer.setState({ x: 8, y: 20, yaw: 0.5, flags: 9, extra: Uint8Array.of(7) });
  stand();
  setInterval(stand, 30);
  return peer;
}

/**
 * Says everything that can be said to the parrot and the server, and hears it back.
 * @param {Peer} peer
 * @param {string} parrot
 */
export async function converse(peer, parrot) {
  const shown = await until("the parrot", () => peer.players().find((p) => p.id === parrot));
  if (Math.abs(shown.x - 10) > 2 || Math.abs(shown.y - 20) > 0.1 || shown.flags !== 5 || shown.extra.join() !== "1,2,3") {
    throw new Error(`the parrot is ${JSON.stringify(shown)}`);
  }
  if (peer.players().find((p) => p.id === parrot) !== shown) throw new Error("a player got a new object");
  const totem = await until("the entity", () => peer.entities()[0]);
  if (!isEntity(totem.id) || isEntity(parrot) || totem.kind !== 7 || totem.y !== 4) throw new Error(`the entity is ${JSON.stringify(totem)}`);

  if (peer.player(parrot)?.flags !== 5 || peer.entity(totem.id)?.x !== 3 || peer.player(totem.id) || !peer.link(parrot)) throw new Error("a look-up failed");

  const heard = new Set();
  let tries = 0;
  peer.setStateEvents(true);
  peer.setField("say", "ah");
  peer.appendField("say", "éllo", 6);
  peer.send(parrot, "x".repeat(5000), 3);
  peer.send(SERVER, "to the server");
  await until("the answers", () => {
    if (tries++ % 20 === 0) {
      peer.act(parrot, "poke");
      peer.cue(5, "thud!");
      peer.sendUnreliable(parrot, "murmur");
      peer.act(SERVER, "knock");
    }
    for (const e of peer.events()) {
      if ("data" in e) heard.add(`${e.id} ${e.kind} ${e.data.length} ${"channel" in e ? e.channel : ""}`);
      if (e.kind === "state") heard.add(`${e.id} state ${e.state.flags}`);
    }
    return (
      ["action 4 ", "cue 5 ", "unreliable 6 ", "message 5000 3", "state 5"].every((line) => heard.has(`${parrot} ${line}`)) &&
      heard.has(`${SERVER} message 13 0`) &&
      peer.text(parrot, "name") === "Polly" &&
      peer.text(parrot, "said") === "héllo" &&
      peer.text(totem.id, "heard") === "knock"
    );
  });
  peer.setStateEvents(false);
}
