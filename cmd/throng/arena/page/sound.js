/**
 * Each sound is one oscillator: its wave, first and last pitch, seconds and volume.
 * @type {Record<string, [OscillatorType, number, number, number, number]>}
 */
const sounds = {
  Blaster: ["square", 820, 190, 0.08, 0.03],
  Scatter: ["sawtooth", 300, 50, 0.16, 0.07],
  Railgun: ["sawtooth", 1900, 70, 0.3, 0.06],
  crawler: ["triangle", 260, 50, 0.13, 0.14],
  spitter: ["triangle", 190, 35, 0.25, 0.18],
  boss: ["sawtooth", 130, 18, 1.2, 0.2],
  player: ["sawtooth", 240, 28, 0.5, 0.13],
  gem: ["sine", 1100, 1900, 0.08, 0.06],
  medkit: ["sine", 420, 900, 0.25, 0.12],
  scatter: ["square", 260, 780, 0.2, 0.05],
  railgun: ["square", 260, 780, 0.2, 0.05],
  hurt: ["square", 140, 60, 0.12, 0.07],
  dash: ["sine", 180, 620, 0.14, 0.08],
};
/** @type {Record<string, number>} */
const lastAt = {};
/** @type {AudioContext | undefined} */
let audio;
let muted = localStorage.getItem("muted") === "true";

// Browsers allow sound only after a click or a key.
export function startSound() {
  audio ??= new AudioContext();
}

export function toggleSound() {
  localStorage.setItem("muted", `${(muted = !muted)}`);
}

/** @type {(name: string, loudness?: number) => void} */
export function play(name, loudness = 1) {
  if (!audio || muted || document.hidden || loudness <= 0 || !sounds[name]) return;
  const [type, from, to, seconds, volume] = sounds[name], now = audio.currentTime;
  if (now - lastAt[name] < 0.04) return;
  lastAt[name] = now;
  const tone = new OscillatorNode(audio, { type }), gain = new GainNode(audio);
  tone.frequency.setValueAtTime(from, now).exponentialRampToValueAtTime(to, now + seconds);
  gain.gain.setValueAtTime(volume * loudness, now).exponentialRampToValueAtTime(0.0005, now + seconds);
  tone.connect(gain).connect(audio.destination);
  tone.start();
  tone.stop(now + seconds);
}
