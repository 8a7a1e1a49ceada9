// Choosing a stretch of the recording, and downloading it as one MP4.

import { $, element } from "../common/dom.js";
import { say, sayFailure } from "../common/message.js";
import { fieldTime, fieldValue, lengthText } from "./words.js";

const USUAL_SECONDS = 60;
const [form, toggle] = [$("#clip"), $("#choose-clip")];
const fields = [$("#clip-start"), $("#clip-end")];

export class Clip {
  /** [from, to] in Unix seconds, or null while none is being chosen. */
  stretch = null;
  #camera;
  #onChange;

  constructor(camera, player, onChange) {
    this.#camera = camera;
    this.#set(null);
    this.#onChange = onChange;
    toggle.onclick = () => {
      const end = Math.min((player.time ?? Infinity) + USUAL_SECONDS / 2, camera.now);
      if (this.stretch) this.#set(null);
      else this.select(end - USUAL_SECONDS, end);
    };
    fields.forEach((field, side) => {
      field.onchange = () =>
        field.value && this.#set(this.stretch.with(side, fieldTime(field.value)));
    });
    form.onsubmit = (event) => {
      event.preventDefault();
      this.#download().catch(sayFailure);
    };
  }

  select(one, other) {
    this.#set([Math.floor(Math.min(one, other)), Math.ceil(Math.max(one, other))]);
    fields.forEach((field, side) => (field.value = fieldValue(this.stretch[side])));
  }

  #set(stretch) {
    this.stretch = stretch;
    form.hidden = !stretch;
    toggle.ariaPressed = Boolean(stretch);
    this.#onChange?.();
  }

  async #download() {
    const [start, end] = this.stretch;
    if (end <= start) return say("The clip must end after it starts.", "bad");
    const { url, seconds } = await this.#camera.json("clip", { body: { start, end } });
    element("a", { href: this.#camera.path + url, download: "" }).click();
    say(`Downloading ${lengthText(seconds)} of footage.`);
  }
}
