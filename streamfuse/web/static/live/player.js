// Plays recordings in the live picture's place.

import { $, setText } from "../common/dom.js";
import { say, sayFailure } from "../common/message.js";
import { setAddress } from "../common/address.js";
import { Footage } from "./footage.js";
import { timeText } from "./words.js";

const SPEEDS = [1, 2, 4, 8];
const NOTABLE_GAP = 2;
const video = $("#video");

export class Player {
  /** Settles when the live picture is wanted again. */
  stopped;
  #camera;
  #playing = null;
  #listeners = [];

  constructor(camera) {
    this.#camera = camera;
    video.defaultPlaybackRate = video.playbackRate = 1;
    $("#go-live").onclick = () => this.stop();
    $("#back").onclick = () => this.play(this.time - 10);
    $("#pause").onclick = () => (video.paused ? this.#resume() : video.pause());
    $("#speed").onclick = () => {
      const next = SPEEDS[(SPEEDS.indexOf(video.playbackRate) + 1) % SPEEDS.length];
      video.defaultPlaybackRate = video.playbackRate = next;
    };
    video.onplay = video.onpause = video.onratechange = video.ontimeupdate = () => this.#show();
    video.onwaiting = () => this.#show();
    video.onerror = () => {
      say("This part of the recording is damaged. Choose a later time.", "bad");
      this.stop();
    };
    camera.repeat(2, () => this.isActive && setAddress("at", Math.floor(this.time)));
    camera.onClose(() => this.#release());
  }

  get isActive() {
    return this.#playing !== null;
  }

  /** In Unix seconds. */
  get time() {
    return this.#playing?.footage.time ?? this.#playing?.wanted;
  }

  onChange(listener) {
    this.#listeners.push(listener);
  }

  async play(time) {
    time = Math.min(time, this.#camera.now);
    this.#playing?.ending.abort();
    const ending = new AbortController();
    const footage = new Footage(this.#camera, video, ending.signal);
    this.#playing = { footage, ending, wanted: time };
    this.stopped = new Promise((done) => ending.signal.addEventListener("abort", done));
    this.#changed();
    try {
      if (!(await footage.open(time))) {
        say("Nothing has been recorded since that time.", "warn");
        return this.stop();
      }
      if (footage.time - time > NOTABLE_GAP)
        say("Nothing was recorded at that time. This is what came next.", "warn");
      this.#resume();
    } catch (error) {
      if (!ending.signal.aborted) this.stop();
      sayFailure(error);
    }
  }

  stop() {
    if (!this.isActive) return;
    this.#release();
    this.#changed();
  }

  #resume() {
    video.play().catch(() => this.#show()); // It was overtaken, or waits for a press on Play.
  }

  #release() {
    this.#playing?.ending.abort();
    this.#playing = null;
    video.removeAttribute("src");
    video.load();
  }

  #changed() {
    setAddress("at", this.isActive ? Math.floor(this.time) : null);
    this.#show();
    for (const listener of this.#listeners) listener();
  }

  #show() {
    if (!this.isActive) return;
    const isCaughtUp = this.#playing.footage.isAtEnd && video.readyState < video.HAVE_FUTURE_DATA;
    if (isCaughtUp) video.playbackRate = 1;
    setText($("#playing-time"), timeText(this.time) + (isCaughtUp ? " · the latest recorded" : ""));
    setText($("#pause"), video.paused ? "Play" : "Pause");
    setText($("#speed"), `${video.playbackRate}×`);
  }
}
