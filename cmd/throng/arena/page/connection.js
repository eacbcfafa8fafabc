/** @import { Message } from "./messages.js" */

const RETRY_AFTER = 1000; // ms

/**
 * Connection is the tab's line to the Go process. The tab keeps its player's
 * identity and name, so that after a reload or a restart it rejoins as that player.
 */
export class Connection {
  /** @type {WebSocket | undefined} */
  #socket;
  #welcomed = false;
  #scenes = 0;
  #timer = 0;
  #onMessage;
  #onStop;

  /**
   * @param {(message: Message) => void} onMessage
   * @param {(reason: string) => void} onStop is told whenever there is no game to draw
   */
  constructor(onMessage, onStop) {
    this.#onMessage = onMessage;
    this.#onStop = onStop;
    this.#open();
  }

  /** The name under which the tab is playing or trying to, if it is. */
  get name() {
    return sessionStorage.getItem("playing") ?? undefined;
  }

  /** @param {string} name */
  play(name) {
    const waiting = this.#welcomed && this.name === undefined;
    sessionStorage.setItem("playing", name);
    if (waiting) this.#socket?.send(JSON.stringify(name));
    else this.#open();
  }

  leave() {
    if (this.name === undefined) return;
    sessionStorage.removeItem("playing");
    this.#onStop("");
    this.#open();
  }

  /**
   * Each input also says how many scenes have come, which asks for the next.
   * @param {{X: number, Y: number, Aim: number, Fire: boolean, Dash: boolean}} input
   */
  send(input) {
    if (this.#socket?.readyState === WebSocket.OPEN && this.#scenes > 0) this.#socket.send(JSON.stringify({ ...input, Drawn: this.#scenes }));
  }

  #open() {
    clearTimeout(this.#timer);
    if (this.#socket) Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
    const query = new URLSearchParams({ identity: sessionStorage.getItem("identity") ?? "" });
    const socket = new WebSocket(`ws://${location.host}/play?${query}`);
    [this.#socket, this.#welcomed, this.#scenes] = [socket, false, 0];
    let reason = "The game has stopped. Is throng play still running?", retry = true;
    socket.onmessage = ({ data }) => {
      /** @type {Message} */
      const message = JSON.parse(data);
      if (message.Error) [reason, retry] = [message.Error, message.Retry ?? false];
      if (message.Scene) this.#scenes++;
      if (message.Welcome) {
        this.#welcomed = true;
        sessionStorage.setItem("identity", message.Welcome.Identity);
        if (this.name === undefined) this.#onStop("");
        else socket.send(JSON.stringify(this.name));
      }
      this.#onMessage(message);
    };
    socket.onclose = () => {
      this.#welcomed = false;
      // A player who was turned away, as when a copy of this tab took its place, starts anew.
      if (retry) this.#timer = setTimeout(() => this.#open(), RETRY_AFTER);
      else sessionStorage.clear();
      this.#onStop(retry ? `${reason}\nThis page keeps trying.` : reason);
    };
  }
}
