// Feeds a video element with a recording, piece by piece, from a given time on.
// The pieces are laid end to end, so playback runs across segments and skips gaps.

import { RequestError, repeat, sleep } from "../common/requests.js";

const SECONDS_AHEAD = 8;
const SECONDS_BEHIND = 20;
/** The newest seconds of a recording cannot be fetched until their piece is complete. */
const SECONDS_UNFINISHED = 6;
const Source = window.MediaSource ?? window.ManagedMediaSource;

const once = (target, type) =>
  new Promise((done) => target.addEventListener(type, done, { once: true }));

export class Footage {
  /** Whether the server has nothing newer at present. */
  isAtEnd = false;
  #camera;
  #video;
  #signal;
  #source;
  #buffer;
  #codec;
  #bookmark;
  #pieces = [];

  constructor(camera, video, signal) {
    [this.#camera, this.#video, this.#signal] = [camera, video, signal];
  }

  /** The Unix time of the frame that is shown. Undefined until there is one. */
  get time() {
    const played = this.#video.currentTime;
    const piece = this.#pieces.findLast(({ offset }) => offset <= played);
    return piece && piece.start + played - piece.offset;
  }

  /** Says whether there is any footage at or after `time`. */
  async open(time) {
    if (!Source)
      throw new RequestError("This browser cannot play recordings. Download a clip instead.");
    let piece = await this.#fetch({ at: time });
    if (!piece) piece = await this.#fetch({ at: (time -= SECONDS_UNFINISHED) });
    if (!piece) return false;
    this.#source = new Source();
    const address = (this.#video.src = URL.createObjectURL(this.#source));
    await once(this.#source, "sourceopen");
    URL.revokeObjectURL(address);
    await this.#append(piece);
    this.#video.currentTime = Math.max(Math.min(time - piece.start, this.#end - 0.1), 0);
    repeat(this.#signal, 0, () => this.#fill());
    return true;
  }

  get #end() {
    const { buffered } = this.#buffer;
    return buffered.length ? buffered.end(buffered.length - 1) : 0;
  }

  async #fill() {
    const video = this.#video;
    if (this.#end - video.currentTime > SECONDS_AHEAD * video.playbackRate) return sleep(0.2);
    const piece = await this.#fetch({ after: this.#bookmark });
    this.isAtEnd = !piece;
    if (!piece) return sleep(0.5);
    await this.#append(piece);
    const kept = this.#pieces.findLast(({ offset }) => offset < video.currentTime - SECONDS_BEHIND);
    if (!kept || kept === this.#pieces[0]) return;
    this.#pieces.splice(0, this.#pieces.indexOf(kept));
    this.#buffer.remove(0, kept.offset - 0.001);
    await once(this.#buffer, "updateend");
  }

  async #fetch(query) {
    const options = { query, signal: this.#signal, seconds: 30 };
    const { content, headers } = await this.#camera.request("piece.mp4", options);
    if (!content.size) return null;
    const [start, codec, bookmark] = ["Start", "Codec", "Bookmark"].map((name) =>
      headers.get(`X-${name}`),
    );
    const bytes = await content.arrayBuffer();
    this.#signal.throwIfAborted();
    return { bytes, start: Number(start), codec, bookmark };
  }

  async #append({ bytes, start, codec, bookmark }) {
    this.#signal.throwIfAborted();
    const type = `video/mp4; codecs="${codec}"`;
    if (!Source.isTypeSupported(type)) {
      throw new RequestError("This browser cannot play H.264. Download a clip instead.");
    }
    if (!this.#buffer) this.#buffer = this.#source.addSourceBuffer(type);
    else if (codec !== this.#codec) this.#buffer.changeType(type);
    const offset = (this.#buffer.timestampOffset = this.#end);
    this.#buffer.appendBuffer(bytes);
    await once(this.#buffer, "updateend");
    this.#signal.throwIfAborted();
    this.#pieces.push({ offset, start });
    [this.#codec, this.#bookmark] = [codec, bookmark];
  }
}
