// Thermal to the left of a movable line, and visible to its right.

import { $, clamp, paint, percent, placeIn } from "../common/dom.js";
import { ofThisTab } from "../common/storage.js";

const KEY_STEPS = { ArrowLeft: -0.02, ArrowRight: 0.02, Home: -1, End: 1 };
const [area, line] = [$("#wiping"), $("#wipe")];
let position;
let redraw;

function moveTo(fraction) {
  position = clamp(fraction, 0, 1);
  line.style.left = percent(position);
  line.ariaValueNow = Math.round(100 * position);
  ofThisTab.set("wipe", position);
  redraw?.();
}

export function onWipe(action) {
  redraw = action;
}

/** `both` holds thermal and visible next to each other. */
export function drawWipe(canvas, both) {
  const [width, height] = [both.width / 2, both.height];
  const edge = Math.round(position * width);
  paint(canvas, both, width);
  canvas
    .getContext("2d")
    .drawImage(both, width + edge, 0, width - edge, height, edge, 0, width - edge, height);
}

area.onclick = (event) => moveTo(placeIn(area, event)[0]);
area.onpointermove = (event) => event.buttons && moveTo(placeIn(area, event)[0]);
line.onkeydown = (event) => {
  if (!(event.key in KEY_STEPS)) return;
  event.preventDefault();
  moveTo(position + KEY_STEPS[event.key]);
};
moveTo(Number(ofThisTab.get("wipe") ?? 0.5));
