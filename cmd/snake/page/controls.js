// The mouse, fingers and the space bar. The snake is in the middle of the screen, and heads for the pointer.

export class Controls {
  /**
   * The heading that the player asks for, in radians.
   * @type {number | undefined}
   */
  course;
  /**
   * The fingers on the arena. The first steers.
   * @type {number[]}
   */
  #fingers = [];
  /** @type {Set<"mouse" | "key" | "button">} */
  #held = new Set();

  /**
   * @param {HTMLElement} arena
   * @param {HTMLElement} boostButton
   */
  constructor(arena, boostButton) {
    arena.onpointerdown = (event) => {
      if (event.pointerType === "mouse") this.#held.add("mouse");
      else this.#fingers.push(event.pointerId);
      this.#point(event);
    };
    arena.onpointermove = (event) => this.#point(event);
    arena.oncontextmenu = boostButton.oncontextmenu = (event) => event.preventDefault();
    onpointerup = onpointercancel = (event) => {
      this.#held.delete("mouse");
      this.#fingers = this.#fingers.filter((finger) => finger !== event.pointerId);
    };
    boostButton.onpointerdown = () => this.#held.add("button");
    boostButton.onpointerup = boostButton.onpointercancel = () => this.#held.delete("button");
    onkeydown = (event) => {
      if (event.code !== "Space") return;
      this.#held.add("key");
      if (event.repeat) event.preventDefault(); // A boost that is held through a death must not press Play.
    };
    onkeyup = (event) => {
      if (event.code === "Space") this.#held.delete("key");
    };
    onblur = () => this.release();
  }

  get boosting() {
    return this.#held.size > 0 || this.#fingers.length > 1;
  }

  release() {
    this.course = undefined;
    this.#fingers = [];
    this.#held.clear();
  }

  /** @param {PointerEvent} event */
  #point({ pointerType, pointerId, clientX, clientY }) {
    if (pointerType === "mouse" || pointerId === this.#fingers[0]) this.course = Math.atan2(clientY - innerHeight / 2, clientX - innerWidth / 2);
  }
}
