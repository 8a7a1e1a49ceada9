// Draws a stretch of time: what was recorded, the events, and the hours below them.

import { $, clamp, element, percent } from "../common/dom.js";
import { dayText, minuteText, secondText, secondsEastOfUtc } from "./words.js";

const DAY = 86400;
const TICK_SECONDS = [10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200].concat(
  [1, 2, 4, 7, 14].map((days) => days * DAY),
);
const TICK_PIXELS = 84;

/** `range` is { start, length } in seconds. */
export function place(target, range, from, to) {
  const [left, right] = [from, to ?? from].map((time) =>
    clamp((time - range.start) / range.length, 0, 1),
  );
  target.style.left = percent(left);
  if (to !== undefined) target.style.width = percent(right - left);
  return target;
}

export const overlaps = (range, from, to = from) =>
  to >= range.start && from <= range.start + range.length;

export function drawTrack(range, { spans, events }, now) {
  const bar = (from, to, properties) => place(element("div", properties), range, from, to);
  const pixel = range.length / $("#track").clientWidth;
  const recorded = joined(
    spans.filter((span) => overlaps(range, ...span)),
    pixel,
  ).map((span) => bar(...span));
  $("#spans").replaceChildren(...recorded, bar(now, Infinity, { className: "future" }));
  const marks = events
    .filter(({ start, end }) => overlaps(range, start, end))
    .map(({ start, end }) => bar(start, end));
  $("#marks").replaceChildren(...marks);
  $("#ticks").replaceChildren(...ticks(range));
}

/** A month may hold thousands of gaps, of which those narrower than a pixel could not be seen. */
function joined(spans, pixel) {
  const wide = [];
  for (const [from, to] of spans) {
    if (wide.length && from - wide.at(-1)[1] < pixel) wide.at(-1)[1] = to;
    else wide.push([from, to]);
  }
  return wide;
}

/** At round times of the viewer's own clock, on either side of a change to summer time. */
function* ticks(range) {
  const least = (range.length * TICK_PIXELS) / Math.max($("#track").clientWidth, TICK_PIXELS);
  const step = TICK_SECONDS.find((seconds) => seconds >= least) ?? range.length;
  const first = Math.ceil((range.start + secondsEastOfUtc(range.start)) / step) * step;
  for (let local = first; ; local += step) {
    const time = local - secondsEastOfUtc(local - secondsEastOfUtc(local));
    if (time > range.start + range.length) return;
    const text = local % DAY === 0 ? dayText : step < 60 ? secondText : minuteText;
    yield place(element("span", {}, text(time)), range, time);
  }
}
