// Whether a picture may be called live. It is no older than the request that fetched it.

const STALL_SECONDS = 2.5;

export class Freshness {
  #since = performance.now();
  #hasPicture = false;

  shown(askedAt) {
    this.#since = askedAt;
    this.#hasPicture = true;
  }

  get age() {
    return (performance.now() - this.#since) / 1000;
  }

  get link() {
    if (this.age > STALL_SECONDS) return "stalled";
    return this.#hasPicture ? "live" : "connecting";
  }
}
