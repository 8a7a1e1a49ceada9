// One camera while it is on the screen: its latest status, and requests that end when it leaves.

import { repeat, request, requestJson, requestPicture } from "../common/requests.js";

export class Camera {
  /** Null while the server does not answer. */
  status = null;
  #listeners = [];
  #clockAhead = 0;

  constructor({ name, path }, signal) {
    Object.assign(this, { name, path, signal });
  }

  /** A stopped camera's status lacks the figures and settings. */
  get isRunning() {
    return this.status?.state === "running";
  }

  /** Unix seconds by the server's clock, which is the recordings'. */
  get now() {
    return Date.now() / 1000 + this.#clockAhead;
  }

  /** `askedAt` is when the request for this status left, by `performance.now`. */
  update(status, askedAt) {
    this.status = status;
    if (status) this.#clockAhead = status.now - Date.now() / 1000;
    for (const listener of this.#listeners) listener(status, askedAt);
  }

  onStatus(listener) {
    this.#listeners.push(listener);
  }

  /** Keeps `show` supplied with the answer at `path`, which a counter in the status dates. */
  follow(path, show, query = () => undefined) {
    let shown = null;
    let isBusy = false;
    this.onStatus(async (status) => {
      if (!status?.can[path]) shown = null;
      if (!status?.can[path] || isBusy) return;
      const wanted = JSON.stringify([status[`${path}_changed`], query()]);
      if (wanted === shown) return;
      isBusy = true;
      const answer = await this.json(path, { query: query() }).catch(() => null);
      isBusy = false;
      if (!answer) return;
      shown = wanted;
      show(answer);
    });
  }

  request(path, options) {
    return request(this.path + path, { signal: this.signal, ...options });
  }

  json(path, options) {
    return requestJson(this.path + path, { signal: this.signal, ...options });
  }

  picture(path, options) {
    return requestPicture(this.path + path, { signal: this.signal, ...options });
  }

  repeat(pause, work) {
    repeat(this.signal, pause, work);
  }

  onClose(action) {
    this.signal.addEventListener("abort", action);
  }
}
