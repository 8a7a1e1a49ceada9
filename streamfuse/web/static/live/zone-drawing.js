// Zones as outlines on the picture, and the pointer's work on the selected one.
// A shape is { name, polygon, … }, and one without a name is an area to ignore.

import { $, element, percent, placeIn, svgElement } from "../common/dom.js";

const GRAB_PIXELS = 18;
const layer = $("#zones");

export const isZone = (shape) => "name" in shape;

function at([x, y], target) {
  Object.assign(target.style, { left: percent(x), top: percent(y) });
  return target;
}

export function drawZones(shapes, selected, activeNames) {
  const outlines = svgElement("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });
  const labels = [];
  for (const shape of shapes) {
    const outline = svgElement("polygon", { points: shape.polygon.join(" ") });
    outline.classList.toggle("excluded", !isZone(shape));
    outline.classList.toggle("active", activeNames.has(shape.name));
    outline.classList.toggle("selected", shape === selected);
    outlines.append(outline);
    const [corner] = shape.polygon.toSorted(([ax, ay], [bx, by]) => ax + ay - bx - by);
    if (corner)
      labels.push(at(corner, element("span", { className: "tag" }, shape.name ?? "Ignored")));
  }
  const corners = selected?.polygon.map((corner) =>
    at(corner, element("i", { className: "corner" })),
  );
  layer.replaceChildren(outlines, ...labels, ...(corners ?? []));
  layer.classList.toggle("editing", Boolean(selected));
}

/** A press adds a corner or takes hold of one, and a double click removes one. */
export function editCorners(selectedShape, onChange) {
  let held = null;

  function cornerNear(event) {
    const [x, y] = placeIn(layer, event);
    const pixelsTo = ([cx, cy]) =>
      Math.hypot((cx - x) * layer.clientWidth, (cy - y) * layer.clientHeight);
    const distances = selectedShape().polygon.map(pixelsTo);
    const least = Math.min(...distances);
    return least <= GRAB_PIXELS ? distances.indexOf(least) : null;
  }

  const placeOf = (event) => placeIn(layer, event).map((fraction) => Number(fraction.toFixed(4)));

  layer.onpointerdown = (event) => {
    if (!selectedShape() || event.button) return;
    const { polygon, isNew } = selectedShape();
    layer.setPointerCapture(event.pointerId);
    held = cornerNear(event);
    if (held !== null) return;
    held = isNew ? polygon.length : sideToSplit(polygon, placeOf(event)) + 1;
    polygon.splice(held, 0, placeOf(event));
    onChange();
  };
  layer.onpointermove = (event) => {
    if (held === null || !selectedShape()) return;
    selectedShape().polygon[held] = placeOf(event);
    onChange();
  };
  layer.onpointerup = layer.onpointercancel = () => (held = null);
  layer.ondblclick = (event) => {
    // A double click also ends a drawing in many programs, so a new shape keeps its corner.
    if (!selectedShape() || selectedShape().isNew || selectedShape().polygon.length <= 3) return;
    const corner = cornerNear(event);
    if (corner !== null) selectedShape().polygon.splice(corner, 1);
    onChange();
  };
}

/** The side that a detour through `place` lengthens least. */
function sideToSplit(polygon, place) {
  const distance = ([ax, ay], [bx, by]) => Math.hypot(ax - bx, ay - by);
  const detours = polygon.map((from, side) => {
    const to = polygon[(side + 1) % polygon.length];
    return distance(from, place) + distance(place, to) - distance(from, to);
  });
  return detours.indexOf(Math.min(...detours));
}
