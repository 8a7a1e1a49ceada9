// One camera's picture, on which points are clicked, dragged and moved with the arrow keys.

import { $, clamp, element, paint, percent, placeIn } from "../common/dom.js";

const KEY_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MAGNIFICATION = 4;

export function showPicture(figure, picture) {
  paint($("canvas", figure), picture);
  figure.style.setProperty("--shape", picture.width / picture.height);
  picture.close();
}

export class Pane {
  /** The camera's own width and height. Places are in its pixels, with a pixel's centre whole. */
  size;
  #side;
  #pairs;
  #markers = new Map();

  constructor(side, pairs) {
    [this.#side, this.#pairs] = [side, pairs];
    this.figure = $(`#${side}`);
    this.#listen($(".frame", this.figure));
  }

  /** Markers are kept, because one that a finger holds must not be replaced. */
  draw() {
    const [pairs, side] = [this.#pairs, this.#side];
    for (const [pair, marker] of this.#markers) {
      if (pairs.all.includes(pair)) continue;
      marker.remove();
      this.#markers.delete(pair);
    }
    for (const pair of pairs.all.filter((each) => each[side])) {
      if (!this.#markers.has(pair)) {
        this.#markers.set(pair, element("span", { className: "point" }, element("b")));
        $(".points", this.figure).append(this.#markers.get(pair));
      }
      const marker = this.#markers.get(pair);
      const [left, top] = this.#fractions(pair[side]).map(percent);
      Object.assign(marker.style, { left, top });
      marker.classList.toggle("selected", pair === pairs.selected);
      marker.firstChild.textContent = pairs.numberOf(pair);
    }
    this.figure.classList.toggle("next", Boolean(pairs.unfinished) && !pairs.unfinished[side]);
  }

  #fractions(place) {
    return place.map((pixels, axis) => (pixels + 0.5) / this.size[axis]);
  }

  #inside(place) {
    return place.map((pixels, axis) => Number(clamp(pixels, 0, this.size[axis] - 1).toFixed(1)));
  }

  #listen(frame) {
    const [pairs, side] = [this.#pairs, this.#side];
    const placeOf = (event) =>
      placeIn(frame, event).map((part, axis) => part * this.size[axis] - 0.5);
    let held = null;
    let wasHolding = false;

    frame.onpointerdown = (event) => {
      const [pair] = [...this.#markers].find(([, marker]) => marker === event.target) ?? [];
      wasHolding = Boolean(pair);
      if (!pair) return;
      held = { pair, grip: placeOf(event).map((pixels, axis) => pair[side][axis] - pixels) };
      frame.setPointerCapture(event.pointerId);
      pairs.select(pair);
    };
    frame.onpointermove = (event) => {
      const place = this.#inside(
        placeOf(event).map((pixels, axis) => pixels + (held?.grip[axis] ?? 0)),
      );
      if (held) pairs.move(held.pair, side, place);
      if (held || event.pointerType === "mouse") this.#magnify(place);
    };
    frame.onpointerup = frame.onpointercancel = () => (held = null);
    frame.onpointerleave = frame.onblur = () => ($(".magnifier", this.figure).hidden = true);
    frame.onclick = (event) => wasHolding || pairs.add(side, this.#inside(placeOf(event)));
    frame.onkeydown = (event) => {
      const [pair, step] = [pairs.selected, KEY_STEPS[event.key]];
      if (pair && ["Delete", "Backspace"].includes(event.key)) return pairs.remove(pair);
      if (!step || !pair?.[side]) return;
      event.preventDefault();
      pairs.move(pair, side, this.#inside(pair[side].map((pixels, axis) => pixels + step[axis])));
      this.#magnify(pair[side]);
    };
  }

  #magnify(place) {
    const [picture, magnifier] = [$("canvas", this.figure), $(".magnifier", this.figure)];
    const [x, y] = this.#fractions(place);
    const { width } = magnifier;
    const seen = (width / MAGNIFICATION) * (picture.width / picture.clientWidth);
    const context = magnifier.getContext("2d");
    context.reset();
    context.drawImage(
      picture,
      x * picture.width - seen / 2,
      y * picture.height - seen / 2,
      seen,
      seen,
      0,
      0,
      width,
      width,
    );
    context.fillStyle = "#6fe3ff";
    context.fillRect(width / 2 - 0.5, 0, 1, width);
    context.fillRect(0, width / 2 - 0.5, width, 1);
    magnifier.classList.toggle("left", x > 0.5);
    magnifier.hidden = false;
  }
}
