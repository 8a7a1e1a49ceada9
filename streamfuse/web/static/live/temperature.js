// The temperature under the pointer, or where a finger last tapped.

import { $, percent, placeIn } from "../common/dom.js";
import { degrees } from "./words.js";

const [area, label] = [$("#fused-area"), $("#temperature")];

export function startTemperature(camera, viewer) {
  let place = null;
  label.hidden = true;

  // The wipe lies over the area, so the frame listens for both.
  const frame = $("#frame");
  frame.onpointerdown = frame.onpointermove = (event) => {
    const { left, width } = area.getBoundingClientRect();
    place = width && event.clientX >= left ? placeIn(area, event) : null;
  };
  frame.onpointerleave = frame.onpointercancel = ({ type, pointerType }) => {
    if (pointerType === "mouse" || type === "pointercancel") place = null;
  };

  camera.onStatus((status) => ($("#temperature-hint").hidden = !status?.can.temperature));
  camera.repeat(0.1, async () => {
    let reading = null;
    try {
      if (!place || viewer.link !== "live" || !camera.status?.can.temperature) return;
      const [x, y] = place;
      reading = await camera.json("temperature", { query: { x, y }, seconds: 2 });
      if (reading.celsius !== null) show(x, y, reading);
    } finally {
      label.hidden = reading?.celsius == null || !place;
    }
  });
}

function show(x, y, reading) {
  label.textContent = degrees(reading);
  label.style.left = percent(x);
  label.style.top = `max(${percent(y)}, 36px)`;
  label.style.translate = percent(-x); // which keeps it inside the picture
  area.style.setProperty("--x", percent(x));
  area.style.setProperty("--y", percent(y));
}
