// The timeline: a click plays, a drag moves it, and it keeps up with the present until then.

import { $, placeIn, percent, setText } from "../common/dom.js";
import { ofAllTabs } from "../common/storage.js";
import { addressed } from "../common/address.js";
import { Clip } from "./clip.js";
import { drawTrack, overlaps, place } from "./track.js";
import { eventTitle, fieldTime, fieldValue, timeText } from "./words.js";

const LEAD_IN = 2;
const DRAG_PIXELS = 6;
const KEY_STEPS = { ArrowLeft: -0.01, ArrowRight: 0.01, PageDown: -0.1, PageUp: 0.1 };
const [track, lengths, goTo] = [$("#track"), $("#length"), $("#go-to")];

export class Timeline {
  #camera;
  #player;
  #clip;
  /** The time at the right edge, or null while that is the present. */
  #end = null;
  #content = { spans: [], events: [] };
  #isStale = true;
  #fetchedAt = 0;

  constructor(camera, player) {
    this.#camera = camera;
    this.#player = player;
    this.#clip = new Clip(camera, player, () => this.#draw());
    lengths.value = ofAllTabs.get("timeline") ?? 3600;
    this.#listenToControls();
    this.#listenToPointer();
    player.onChange(() => (player.isActive ? this.#reveal(player.time) : this.#moveTo(null)));
    camera.onStatus((status) => status && ($("#timeline").hidden = !status.can.playback));
    camera.repeat(0.1, () => this.#refresh());
    camera.repeat(0.5, () => this.#draw());
    if (Number(addressed("at")) > 0) player.play(Number(addressed("at")));
  }

  /** Says whether the event was recorded. */
  async playEvent({ start, end }) {
    if (!this.#camera.status?.can.playback) return false;
    const query = { start: start - LEAD_IN, end: end + LEAD_IN };
    const { spans } = await this.#camera.json("timeline", { query });
    if (spans.length) this.#player.play(Math.max(query.start, spans[0][0]));
    return spans.length > 0;
  }

  get #range() {
    const length = Number(lengths.value);
    return { start: (this.#end ?? this.#camera.now) - length, length };
  }

  #timeAt(event) {
    return this.#range.start + placeIn(track, event)[0] * this.#range.length;
  }

  #moveTo(end) {
    this.#end = end !== null && end < this.#camera.now ? end : null;
    this.#isStale = true;
    this.#draw();
  }

  #reveal(time) {
    this.#moveTo(overlaps(this.#range, time) ? this.#end : time + this.#range.length / 2);
  }

  async #refresh() {
    const { start, length } = this.#range;
    const isDue =
      performance.now() - this.#fetchedAt > 1000 * Math.min(Math.max(length / 1000, 1), 30);
    if (!this.#camera.status?.can.playback || !(this.#isStale || isDue)) return;
    [this.#isStale, this.#fetchedAt] = [false, performance.now()];
    this.#content = await this.#camera.json("timeline", { query: { start, end: start + length } });
    this.#draw();
  }

  #draw() {
    if ($("#timeline").hidden) return;
    const [range, { now }] = [this.#range, this.#camera];
    const time = this.#player.time ?? now;
    const { stretch } = this.#clip;
    drawTrack(range, this.#content, now);
    place($("#playhead"), range, time).hidden = !this.#player.isActive || !overlaps(range, time);
    $("#selection").hidden = !stretch || !overlaps(range, ...stretch);
    if (stretch) place($("#selection"), range, ...stretch);
    $("#more-events").hidden = !this.#content.more_events;
    $("#later").disabled = this.#end === null;
    track.ariaValueText = timeText(time);
    if (document.activeElement !== goTo) goTo.value = fieldValue(time);
  }

  #listenToControls() {
    const shift = (lengths) => this.#moveTo(this.#range.start + (1 + lengths) * this.#range.length);
    $("#earlier").onclick = () => shift(-0.75);
    $("#later").onclick = () => shift(0.75);
    lengths.onchange = () => {
      ofAllTabs.set("timeline", lengths.value);
      this.#moveTo(this.#player.isActive ? this.#player.time + this.#range.length / 2 : this.#end);
    };
    goTo.onchange = () => fieldTime(goTo.value) > 0 && this.#player.play(fieldTime(goTo.value));
    track.onkeydown = (event) => {
      if (!(event.key in KEY_STEPS)) return;
      event.preventDefault();
      this.#player.play(
        (this.#player.time ?? this.#camera.now) + KEY_STEPS[event.key] * this.#range.length,
      );
    };
  }

  #listenToPointer() {
    const pointed = $("#pointed");
    let press = null;
    track.onpointerdown = (event) => {
      press = event.button ? null : { x: event.clientX, time: this.#timeAt(event), isDrag: false };
      track.setPointerCapture(event.pointerId);
    };
    track.onpointermove = (event) => {
      const [time, [across]] = [this.#timeAt(event), placeIn(track, event)];
      const marked = this.#eventAt(event);
      setText(
        pointed,
        marked ? `${eventTitle(marked)}, ${timeText(marked.start)}` : timeText(time),
      );
      Object.assign(pointed.style, { left: percent(across), translate: percent(-across) });
      pointed.hidden = false;
      if (!press || !(press.isDrag ||= Math.abs(event.clientX - press.x) > DRAG_PIXELS)) return;
      if (this.#clip.stretch) this.#clip.select(press.time, time);
      else this.#moveTo(this.#range.start + this.#range.length + press.time - time);
    };
    track.onpointerup = (event) => {
      if (press && !press.isDrag) this.#playAt(event);
      press = null;
    };
    track.onpointercancel = () => (press = null);
    track.onpointerleave = () => (pointed.hidden = true);
  }

  /** Marks and short recordings are too narrow to hit exactly, so a near miss counts. */
  get #reach() {
    return (DRAG_PIXELS * this.#range.length) / track.clientWidth;
  }

  #eventAt(pointer) {
    if (pointer.clientY >= $("#spans").getBoundingClientRect().top) return null;
    const time = this.#timeAt(pointer);
    const distance = ({ start, end }) => Math.max(start - time, time - end, 0);
    const near = this.#content.events.filter((event) => distance(event) <= this.#reach);
    return near.toSorted((one, other) => distance(one) - distance(other))[0];
  }

  #playAt(pointer) {
    const [time, event] = [this.#timeAt(pointer), this.#eventAt(pointer)];
    if (event) return this.#player.play(event.start - LEAD_IN);
    const span = this.#content.spans.findLast(([from]) => from <= time);
    const hasJustMissed = span && time > span[1] && time < span[1] + this.#reach;
    this.#player.play(hasJustMissed ? Math.max(span[1] - this.#reach, span[0]) : time);
  }
}
