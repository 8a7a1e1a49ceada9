// Sends the operator's commands one at a time and in order, so that none overtakes another.

import { sayFailure } from "../common/message.js";

export class Commands {
  #camera;
  #waiting = [];
  #isSending = false;
  #idleSince = 0;

  constructor(camera) {
    this.#camera = camera;
  }

  /** Whether a status asked for at this moment knows of every command that was given. */
  areKnownAt(askedAt) {
    return !this.#isSending && askedAt >= this.#idleSince;
  }

  send(body, onDone) {
    const isSuperseded = "balance" in body && this.#waiting.at(-1)?.body.balance !== undefined;
    if (isSuperseded) this.#waiting.pop();
    this.#waiting.push({ body, onDone });
    if (!this.#isSending) this.#sendAll();
  }

  async #sendAll() {
    const camera = this.#camera;
    let answer = null;
    this.#isSending = true;
    try {
      while (this.#waiting.length) {
        const { body, onDone } = this.#waiting.shift();
        answer = await camera.json("control", { body });
        onDone?.(answer);
      }
    } catch (error) {
      this.#waiting = []; // They would otherwise take effect long after they were meant.
      sayFailure(error);
    }
    this.#isSending = false;
    this.#idleSince = performance.now();
    if (!camera.signal.aborted) camera.update(answer ?? camera.status, this.#idleSince);
  }
}
