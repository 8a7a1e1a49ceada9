// A camera's zones and ignored areas: their list, and a draft of changes until it is saved.

import { $, element, setText } from "../common/dom.js";
import { say, sayFailure } from "../common/message.js";
import { ofAllTabs } from "../common/storage.js";
import { drawZones, editCorners, isZone } from "./zone-drawing.js";

const HINTS = {
  none: "With no zone, the whole picture is watched.",
  some: "Only these zones raise events. They can be renamed and reshaped.",
  drawing: "Click or tap its corners on the picture, in order, and then save.",
  editing: "Drag a corner to move it, click to add one, or double-click one to remove it.",
};
const [panel, list, always] = [$("#zones-panel"), $("#zone-list"), $("#show-zones")];

export class Zones {
  #camera;
  #viewer;
  #saved = { zones: [], exclude: [] };
  #shapes = [];
  #selected = null;
  #isChanged = false;
  #activeNames = new Set();

  constructor(camera, viewer) {
    this.#camera = camera;
    this.#viewer = viewer;
    always.checked = ofAllTabs.get("zones") !== "hidden";
    always.onchange = () => {
      ofAllTabs.set("zones", always.checked ? null : "hidden");
      this.#draw();
    };
    // The event comes late, and may follow a click inside the opened panel.
    panel.ontoggle = () => this.#select(panel.open ? this.#selected : null);
    $("#add-zone").onclick = () => this.#add({ name: this.#freeName() });
    $("#add-exclusion").onclick = () => this.#add({});
    $("#cancel-zones").onclick = () => this.#revert();
    $("#save-zones").onclick = () => this.#save().catch(sayFailure);
    editCorners(
      () => this.#selected,
      () => this.#changed(),
    );
    camera.onStatus((status) => status && (panel.hidden = !status.can.zones));
    camera.follow("zones", (saved) => {
      this.#saved = saved;
      if (!this.#isChanged) this.#revert();
    });
    this.#revert();
  }

  lightUp(events) {
    this.#activeNames = new Set(events.filter(({ ongoing }) => ongoing).map(({ zone }) => zone));
    this.#draw();
  }

  #revert() {
    const { zones, exclude } = structuredClone(this.#saved);
    this.#shapes = [...zones, ...exclude.map((polygon) => ({ polygon }))];
    [this.#selected, this.#isChanged] = [null, false];
    list.replaceChildren(...this.#shapes.map((shape) => this.#rowOf(shape)));
    this.#draw();
  }

  async #save() {
    if (this.#shapes.some(({ polygon }) => polygon.length < 3)) {
      return say("Each outline needs at least three corners. Add some, or delete it.", "bad");
    }
    const zones = this.#shapes.filter(isZone).map(({ isNew, ...zone }) => zone);
    const exclude = this.#shapes.filter((shape) => !isZone(shape)).map(({ polygon }) => polygon);
    this.#saved = await this.#camera.json("zones", { method: "PUT", body: { zones, exclude } });
    this.#revert();
    say("The zones are saved.");
  }

  #freeName() {
    let number = 1;
    while (this.#shapes.some(({ name }) => name === `Zone ${number}`)) number += 1;
    return `Zone ${number}`;
  }

  #add(fields) {
    const shape = { ...fields, polygon: [], isNew: true };
    this.#shapes.push(shape);
    list.append(this.#rowOf(shape));
    this.#isChanged = true;
    this.#select(shape);
  }

  #select(shape) {
    if (shape && ["wipe", "side-by-side"].includes(this.#viewer.view)) this.#viewer.choose("fused");
    this.#selected = shape;
    this.#draw();
  }

  #changed() {
    this.#isChanged = true;
    this.#draw();
  }

  #rowOf(shape) {
    const field = element("input", { className: "grow", maxLength: 64, ariaLabel: "Name" });
    const remove = element("button", { ariaLabel: "Delete" }, "×");
    const edit = element(
      "button",
      { className: "edit", onclick: () => this.#select(shape) },
      "Outline",
    );
    const row = element("li", { className: "row" }, field, edit, remove);
    field.value = shape.name ?? "Ignored area";
    field.readOnly = !isZone(shape);
    field.oninput = () => {
      shape.name = field.value;
      this.#changed();
    };
    remove.onclick = () => {
      this.#shapes = this.#shapes.filter((each) => each !== shape);
      this.#selected = null;
      row.remove();
      this.#changed();
    };
    return row;
  }

  #draw() {
    const [shapes, selected] = [this.#shapes, this.#selected];
    const count = shapes.filter(isZone).length;
    drawZones(always.checked || panel.open ? shapes : [], selected, this.#activeNames);
    shapes.forEach((shape, at) =>
      list.children[at].classList.toggle("selected", shape === selected),
    );
    const hint = selected ? (selected.isNew ? "drawing" : "editing") : count ? "some" : "none";
    setText($("#zone-hint"), HINTS[hint]);
    setText(
      $("#zone-count"),
      this.#isChanged ? "Not saved" : count ? String(count) : "Whole picture",
    );
    $("#save-zones").disabled = !this.#isChanged;
    $("#cancel-zones").disabled = !this.#isChanged && !selected;
  }
}
