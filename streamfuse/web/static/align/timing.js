// The moment that is shown, and the offset between the two cameras' clocks.

import { $, clamp, setText } from "../common/dom.js";
import { slider } from "../common/slider.js";

const [timeSlider, offsetSlider, offsetField] = [$("#time"), $("#offset-slider"), $("#offset")];

export class Timing {
  /** In the visible camera's seconds. */
  time = 0;
  offset = 0;
  drift = 0;
  #sources;
  #onChange;
  #setTime = slider(timeSlider, (time) => this.set({ time }));
  #setOffset = slider(offsetSlider, (offset) => this.set({ offset }));

  constructor(onChange) {
    this.#onChange = onChange;
    const step = (frames) => this.set({ offset: this.offset + frames * this.#sources.interval });
    $("#offset-down").onclick = () => step(-1);
    $("#offset-up").onclick = () => step(1);
    offsetField.onchange = () =>
      this.set({ offset: offsetField.value ? offsetField.valueAsNumber : this.offset });
  }

  /** `sources` is the server's description of the two. */
  open(sources) {
    const isFirst = !this.#sources;
    const { duration, interval, offset, drift, offsets } = (this.#sources = sources);
    $("#timing").hidden = !duration;
    for (const row of [offsetSlider, offsetField]) row.parentElement.hidden = !offsets;
    Object.assign(timeSlider, { max: duration, step: interval });
    const [min, max] = (offsets ?? [0, 0]).map(
      (seconds) => Math.trunc(seconds / interval) * interval,
    );
    Object.assign(offsetSlider, { min, max, step: interval });
    this.set({ time: duration / 2, ...(isFirst && { offset, drift }) });
  }

  set(values) {
    Object.assign(this, values);
    this.time = clamp(this.time, 0, this.#sources.duration);
    this.offset = Number(this.offset.toFixed(3));
    this.#setTime(this.time);
    this.#setOffset(this.offset);
    offsetField.value = this.offset;
    setText($("#time-value"), `${this.time.toFixed(2)} s`);
    this.#onChange();
  }
}
