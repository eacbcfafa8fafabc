// Joins a crowd, measures this browser in it, and posts the figures to the test.

import { converse, enter, sleep, until } from "./play.js";
import { whoAmI } from "/throng/throng.js";

const { url, parrot, size } = await (await fetch("/room")).json();
let result;
try {
  await whoAmI(); // The download is measured apart.
  const start = performance.now();
  const peer = await enter(url);
  await until("everyone", () => peer.players().length >= size);
  const shownAfter = (performance.now() - start) / 1000;
  await converse(peer, parrot);

  peer.target(parrot);
  await sleep(3000);
  const updates = () => peer.player(parrot)?.updates ?? 0;
  const sent = async () => (await fetch("/sent")).json();
  const bytesBefore = await sent(), before = updates(), since = performance.now();
  const read = () => peer.players().reduce((sum, p) => sum + Number(p.x > 0), 0);
  const readings = [];
  while (performance.now() - since < 10_000) {
    await sleep(16);
    const began = performance.now();
    read();
    readings.push(performance.now() - began);
  }
  /** @type {Record<string, number>} */
  const figures = {
    "s-to-show-all": shownAfter,
    "target-Hz": ((updates() - before) * 1000) / (performance.now() - since),
    "kbit/s": (((await sent()) - bytesBefore) * 8) / (performance.now() - since),
    "mean-ms/frame": readings.reduce((a, b) => a + b) / readings.length,
    "median-ms/frame": readings.sort((a, b) => a - b)[readings.length >> 1],
  };
  // Only Chromium tells, and each read of the property is a new sample.
  const chromium = /** @type {{ memory: { usedJSHeapSize: number } }} */ (/** @type {unknown} */ (performance));
  if (chromium.memory) {
    // A collection in the middle of a sample makes it too small, so the median is taken.
    const samples = Array.from({ length: 21 }, () => {
      const heap = chromium.memory.usedJSHeapSize;
      for (let i = 0; i < 10; i++) read();
      return (chromium.memory.usedJSHeapSize - heap) / 10;
    });
    figures["garbage-B/frame"] = samples.sort((a, b) => a - b)[10];
  }
  result = { id: peer.id, figures };
} catch (error) {
  result = { error: String(error) };
}
await fetch("/result", { method: "POST", body: JSON.stringify(result) });
